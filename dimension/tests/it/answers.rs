//! What a report says, beyond its verdict.

use kumiki_dimension::{Checker, Code, Dimension, Report, Request, Severity, Verdict};
use serde_json::{Value, json};

fn mechanics() -> Checker {
    Checker::new([
        ("x", "m"),
        ("v", "m/s"),
        ("u", "m/s"),
        ("a", "m/s^2"),
        ("t", "s"),
        ("m", "kg"),
        ("F", "N"),
        ("E", "J"),
        ("theta", "rad"),
        ("omega_0", "1/s"),
    ])
    .unwrap()
}

fn ask(request: Value) -> kumiki_dimension::Result<Report> {
    serde_json::from_value::<Request>(request).unwrap().check()
}

#[test]
fn each_independent_mismatch_blames_its_own_term() {
    for (text, blamed) in [
        (r"x = vt + \frac12 at", &[r"\frac12 at"][..]),
        ("v = x + at", &["x"]),
        ("x + ut + v = at²", &["v"]),
        ("x = v + a", &["v", "a"]),
        ("x = v + u", &["v + u"]),
        ("F = ma = mv/t = mv", &["mv"]),
        ("F = m(v + a)", &["v"]),
        ("F = m(a + v)", &["v"]),
        ("E = m(a + v)", &["m(a + v)", "v"]),
        ("x = v t/sqrt(1 - v**2/u)", &["v**2/u"]),
        (r"x = v\sin(t) + x e^{-a}", &[r"v\sin(t)", "t", "-a"]),
        (r"\vec{F} = m\vec{v}", &[r"m\vec{v}"]),
        (r"F = ma - \left(m\dot{x}\right)", &[r"\left(m\dot{x}\right)"]),
        (r"x = \int_0^x v\,dt", &["x"]),
        ("𝐸 = 𝑚𝑣² + ω₀", &["ω₀"]),
    ] {
        let report = mechanics().check(text).unwrap();
        let spans: Vec<_> =
            report.diagnostics().iter().map(|found| found.span().unwrap()).collect();
        let by_bytes: Vec<_> = spans.iter().map(|span| &text[span.bytes()]).collect();
        let by_chars: Vec<String> = spans
            .iter()
            .map(|span| text.chars().take(span.chars().end).skip(span.chars().start).collect())
            .collect();
        assert_eq!(by_bytes, blamed, "{text}");
        assert_eq!(by_chars, blamed, "{text}");
    }
}

#[test]
fn a_mismatch_gives_both_dimensions_the_factor_and_a_fix() {
    let checker = Checker::new([("E", "J"), ("m", "kg"), ("c", "m/s")]).unwrap();
    let dimension = |l, m, t| json!({"L": l, "M": m, "T": t, "I": 0, "Theta": 0, "N": 0, "J": 0});
    let span = |start, end, chars| json!({"equation": 0, "start": start, "end": end, "charStart": start, "charEnd": chars});
    assert_eq!(
        serde_json::to_value(checker.check("E = m·c").unwrap()).unwrap(),
        json!({
            "verdict": "inconsistent",
            "sides": [
                {"text": "E", "dimension": dimension(2, 1, -2), "span": span(0, 1, 1)},
                {"text": "m·c", "dimension": dimension(1, 1, -1), "span": span(4, 8, 7)},
            ],
            "inferred": {},
            "undetermined": [],
            "assumed": [],
            "diagnostics": [{
                "severity": "error",
                "code": "mismatch",
                "message": "`m·c` is momentum (L M T⁻¹), but `E` is energy (L² M T⁻²); it lacks a factor of \
                    velocity (L T⁻¹); multiplying it by `c` would fix that",
                "span": span(4, 8, 7),
                "found": dimension(1, 1, -1),
                "expected": dimension(2, 1, -2),
                "missingFactor": dimension(1, 0, -1),
                "missingFactorName": "velocity",
                "reference": span(0, 1, 1),
                "suggestions": ["c"],
            }],
        })
    );
}

#[test]
fn suggestions_prefer_unused_variables_and_never_the_other_side() {
    let suggested = |text| {
        mechanics().check(text).unwrap().diagnostics()[0].mismatch().unwrap().suggestions().to_vec()
    };
    assert_eq!(suggested("E = m v"), ["u", "v"]);
    assert_eq!(suggested("theta = sin(t)"), ["omega_0"]);
    assert_eq!(suggested("E = v^2"), ["m"]);
    assert!(suggested("m = 2").is_empty());
}

#[test]
fn a_zero_side_takes_the_dimension_of_the_other_and_a_mixed_side_has_none() {
    let dimensions = |text| {
        mechanics()
            .check(text)
            .unwrap()
            .sides()
            .iter()
            .map(|side| side.dimension())
            .collect::<Vec<_>>()
    };
    let force = Some(Dimension::FORCE.into());
    assert_eq!(dimensions("F - ma = 0"), [force, force]);
    assert_eq!(dimensions("F = ma + x"), [force, None]);
}

#[test]
fn an_undeclared_name_is_an_error_with_a_suggestion() {
    for (text, name, help) in [
        ("x = v t + thetta", "thetta", "did you mean `theta`?"),
        (r"v = x\omega", r"\omega", "did you mean `omega_0`?"),
        ("f = ma", "f", "did you mean `F`?"),
        ("F = mab", "b", "declare `b` with its unit, or list it as unknown"),
        (
            "F = m g",
            "g",
            "declare it with its unit, or use the common symbols to read it as acceleration of free fall (m s⁻²)",
        ),
    ] {
        let error = mechanics().check(text).unwrap_err();
        assert!(error.is_undeclared());
        assert_eq!(&text[error.span().unwrap().bytes()], name);
        assert!(
            error
                .to_string()
                .ends_with(&format!("`{name}` is neither declared nor listed as unknown; {help}")),
            "{error}"
        );
    }
}

#[test]
fn all_undeclared_names_are_reported_at_once() {
    let error = mechanics().check(r"E = mgh + \alpha g b").unwrap_err();
    assert_eq!(error.undeclared_names(), ["g", "h", r"\alpha", "b"]);
    assert!(error.to_string().contains(r"nor are `h`, `\alpha` and `b`;"), "{error}");
}

#[test]
fn common_symbols_are_listed_and_yield_to_declarations() {
    let report =
        ask(json!({"equation": "E = ħω = m_1 c²", "symbols": "common", "variables": {"c": "m/s"}}))
            .unwrap();
    let assumed: Vec<_> =
        report.assumed().iter().map(|assumed| (assumed.name(), assumed.meaning())).collect();
    assert_eq!(
        assumed,
        [
            ("E", "energy"),
            ("hbar", "reduced Planck constant"),
            ("omega", "angular frequency"),
            ("m_1", "mass")
        ]
    );
    let error = ask(json!({"equation": "E = k_B T", "symbols": "common"})).unwrap_err();
    assert!(error.to_string().ends_with("it may mean temperature, period or tension"), "{error}");
}

#[test]
fn a_doubtful_unit_is_a_warning_at_the_variable() {
    let text = "Q = mcΔT";
    let report = Checker::new([("Q", "J"), ("m", "kg"), ("c", "J/kg K"), ("Delta_T", "K")])
        .unwrap()
        .check(text)
        .unwrap();
    let [warning] = report.diagnostics() else { panic!("{report:?}") };
    assert_eq!(
        (report.verdict(), warning.severity(), warning.code()),
        (Verdict::Consistent, Severity::Warning, Code::AmbiguousUnit)
    );
    assert_eq!(&text[warning.span().unwrap().bytes()], "c");
    assert!(
        warning.message().starts_with("in the unit of `c`, all of `kg K` is read as the divisor")
    );
}

#[test]
fn bad_declarations_name_their_cause() {
    for (request, message) in [
        (json!({"variables": {"x": "m/"}}), "cannot read the unit `m/` of `x`: it ends too early"),
        (json!({"variables": {"a+b": "m"}}), "cannot declare `a+b`: it is not a name"),
        (json!({"variables": {"": "m"}}), "cannot declare ``: it is not a name"),
        (
            json!({"variables": {"rho": "m", "ρ": "s"}}),
            "cannot declare `ρ`: it is already declared, as `rho`, with another dimension",
        ),
        (
            json!({"variables": {"x": "m"}, "unknowns": ["x"]}),
            "cannot declare `x`: it is both declared and listed as unknown",
        ),
        (json!({"equation": []}), "there is no equation to check"),
        (json!({"equation": ["1 = 1", " "]}), "cannot check equation 2: it is empty"),
    ] {
        let mut request = request;
        request.as_object_mut().unwrap().entry("equation").or_insert("x = x".into());
        assert_eq!(ask(request).unwrap_err().to_string(), message);
    }
}

#[test]
fn a_request_may_define_units_in_any_order() {
    let request = json!({
        "equation": "v = 3 blips", "variables": {"v": "m/s"}, "unknowns": null,
        "units": {"blip": "kilosmoots/tick", "smoot": "m", "tick": "s"},
    });
    assert_eq!(ask(request).unwrap().verdict(), Verdict::Consistent);
}

#[test]
fn a_delta_that_would_fit_as_the_laplacian_is_pointed_out() {
    for (text, is_hinted) in [
        (r"\partial_t u = x v \Delta u", true),
        ("Δu = a/(xv)", true),
        ("Δu = a", false),
        ("u = x² Δu/x⁴", false),
        ("u = x² v", false),
    ] {
        let report = mechanics().check(text).unwrap();
        assert_eq!(report.diagnostics()[0].message().contains("Laplacian"), is_hinted, "{text}");
    }
}

#[test]
fn a_comment_ends_at_any_kind_of_line_end() {
    let checker = Checker::new([("F", "N"), ("m", "kg"), ("a", "m/s^2")]).unwrap();
    for end in ["\n", "\r\n", "\r", "\u{85}", "\u{2028}", "\u{2029}"] {
        let report = checker.check(&format!("F = m*a  # second law{end}F = m")).unwrap();
        assert_eq!(report.verdict(), Verdict::Inconsistent, "{end:?}");
    }
}
