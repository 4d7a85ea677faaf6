//! Oversized input is refused, on a small stack too.

use kumiki_dimension::{Checker, Units, Verdict, limits};

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 * 1024).spawn(test).unwrap().join().unwrap();
}

fn checker() -> Checker {
    Checker::new([("x", "m"), ("n", "1"), ("f", "1")]).unwrap()
}

const NESTINGS: &[(&str, &str)] = &[
    ("(", ")"),
    ("{", "}"),
    ("[", "]"),
    (r"\left(", r"\right)"),
    ("sin(", ")"),
    (r"\sin ", ""),
    ("√", ""),
    (r"\sqrt{", "}"),
    (r"\frac{", "}{2}"),
    (r"\frac{1}{1+", "}"),
    ("n^", ""),
    ("n^{", "}"),
    ("e^{-", "}"),
    ("1/(", ")"),
    ("1/n (", ")"),
    ("f(n,", ")"),
    ("max(1,", ")"),
    (r"\vec{", "}"),
    (r"\mathrm{1+", "}"),
    (r"\boxed{", "}"),
    (r"\prod ", ""),
    (r"\int_0^{", "} dn"),
    (r"\abs{", "}"),
    (r"\begin{cases}", r"\end{cases}"),
    (r"\sum^{", "} n"),
];

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    on_small_stack(|| {
        for (open, close) in NESTINGS {
            let check = |depth| {
                checker().check(&format!("n = {}n{}", open.repeat(depth), close.repeat(depth)))
            };
            assert_eq!(check(20).map(|report| report.verdict()), Ok(Verdict::Consistent), "{open}");
            // Each form nests in its own way, so just under the limit it may be read or refused.
            assert!(check(limits::DEPTH - 1).err().is_none_or(|error| error.is_limit()), "{open}");
            // Doubled braces count as one level.
            for depth in [2 * limits::DEPTH + 2, 600] {
                assert!(check(depth).unwrap_err().is_limit(), "{open}");
            }
        }
        let nested =
            |depth| checker().check(&format!("n = {}n{}", "(".repeat(depth), ")".repeat(depth)));
        assert!(nested(limits::DEPTH - 1).is_ok());
        assert!(nested(limits::DEPTH).unwrap_err().is_limit());
        assert!(
            checker()
                .check(&format!("{}n = n{}", "(".repeat(600), ")".repeat(600)))
                .unwrap_err()
                .is_limit()
        );
        for (open, close) in [("(", ")"), ("{", "}"), ("√", ""), ("sq ", "")] {
            let unit = format!("{}m{}", open.repeat(100), close.repeat(100));
            assert!(Units::new().parse(&unit).unwrap_err().is_limit(), "{open}");
        }
    });
}

#[test]
fn long_flat_equations_need_no_stack() {
    on_small_stack(|| {
        for link in ["+n", "*n", "/n", "=n", " n", "!", "--n", " Δ n"] {
            let text = format!("n = n{}", link.repeat(3000));
            assert_eq!(
                checker().check(&text).map(|report| report.verdict()),
                Ok(Verdict::Consistent),
                "{link}"
            );
        }
        let report = checker().check(&format!("x = x^(2{})", "!".repeat(3000))).unwrap();
        assert_eq!(report.verdict(), Verdict::Undetermined);
    });
}

#[test]
fn sizes_and_exponents_have_limits() {
    for text in [
        format!("x = x{}", " ".repeat(limits::EQUATION_BYTES)),
        format!("x = {}", "xn".repeat(limits::NAME_BYTES)),
        "n = n;".repeat(limits::EQUATIONS + 1),
        format!("n = n{}", " + ...".repeat(limits::UNKNOWNS + 1)),
        "x = x^1001".into(),
        "x = (x^1000)^1000".into(),
        "x = x^99999999999999999999".into(),
        "x = x^1e400".into(),
        "x = x^(9^9^9)".into(),
        "x = x^0.333333333333333".into(),
    ] {
        assert!(checker().check(&text).unwrap_err().is_limit(), "{text}");
    }
    assert_eq!(
        checker().check("x^1000 = x^1000 * 10^(10^100)").unwrap().verdict(),
        Verdict::Consistent
    );
    for unit in [
        "m^1001".into(),
        "m^99999999999".into(),
        "(m^100)^100".into(),
        "m ".repeat(limits::UNIT_BYTES),
    ] {
        assert!(Units::new().parse(&unit).unwrap_err().is_limit(), "{unit}");
    }
    assert!(checker().check_system(&vec!["n = n"; limits::EQUATIONS + 1]).unwrap_err().is_limit());
    assert!(Checker::new((0..).map(|index| (format!("x{index}"), "m"))).unwrap_err().is_limit());
    let unknowns = (0..=limits::UNKNOWNS)
        .fold(Checker::builder(), |builder, index| builder.unknown(format!("x{index}")));
    assert!(unknowns.build().unwrap_err().is_limit());
}
