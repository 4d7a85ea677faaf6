use kumiki_dimension::strategies::{
    balanced_equation, dimension, exponent, rational_dimension, unbalanced_equation,
};
use kumiki_dimension::{Checker, Dimension, RationalDimension, Units, Values, Verdict};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::corpus;

#[track_caller]
fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let config = ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn what_is_printed_is_read_back() {
    for_all(500, prop_oneof![rational_dimension(), dimension().prop_map_into()], |dimension| {
        assert_eq!(dimension.to_string().parse(), Ok(dimension));
        assert_eq!(Units::new().parse(&format!("[{dimension}]")).unwrap().dimension(), dimension);
        assert_eq!(Units::new().parse(&dimension.si_units()).unwrap().dimension(), dimension);
        let json = serde_json::to_string(&dimension).unwrap();
        assert_eq!(serde_json::from_str::<RationalDimension>(&json).unwrap(), dimension);
    });
}

#[test]
fn dimensions_form_an_abelian_group() {
    for_all(500, [dimension(), dimension(), dimension()], |[a, b, c]| {
        let times = |a: Dimension, b| a.multiply(b).unwrap();
        assert_eq!(times(a, b), times(b, a));
        assert_eq!(times(times(a, b), c), times(a, times(b, c)));
        assert_eq!(times(a, Dimension::DIMENSIONLESS), a);
        assert!(times(a, a.pow(-1).unwrap()).is_dimensionless());
        assert_eq!(times(a, b).divide(b), Ok(a));
        assert_eq!(a.pow(3).unwrap().root(3), Ok(a));
    });
}

#[test]
fn fractional_powers_distribute_and_commute() {
    for_all(
        500,
        (rational_dimension(), rational_dimension(), exponent(), exponent()),
        |(a, b, p, q)| {
            assert_eq!(
                a.multiply(b).unwrap().pow(p),
                a.pow(p).unwrap().multiply(b.pow(p).unwrap())
            );
            assert_eq!(a.pow(p).unwrap().pow(q), a.pow(q).unwrap().pow(p));
            assert_eq!(a.multiply(b).unwrap().divide(a), Ok(b));
        },
    );
}

#[test]
fn generated_equations_get_their_verdict() {
    let cases = prop_oneof![
        (balanced_equation(), Just(Verdict::Consistent)),
        (unbalanced_equation(), Just(Verdict::Inconsistent))
    ];
    for_all(1000, cases, |(case, verdict)| {
        assert_eq!(case.checker().unwrap().check(case.text()).unwrap().verdict(), verdict);
    });
}

#[test]
fn any_one_variable_is_recovered_from_a_balanced_equation() {
    for_all(300, (balanced_equation(), any::<Index>()), |(case, which)| {
        let (hidden, unit) = which.get(case.variables());
        let others = case.variables().iter().filter(|(name, _)| name != hidden);
        let builder = others.fold(Checker::builder().unknown(hidden), |builder, (name, unit)| {
            builder.variable(name, unit)
        });
        let report = builder.build().unwrap().check(case.text()).unwrap();
        assert_eq!(report.inferred()[hidden].si_units(), *unit);
        assert_ne!(report.verdict(), Verdict::Inconsistent);
    });
}

/// Whatever a variable is called, it plays the same part. The names include those that suggest one:
/// `eps0`, `dp`, and the usual arguments and angles.
#[test]
fn renaming_a_variable_keeps_the_verdict() {
    const NAMES: [&str; 14] =
        ["k", "p", "w", "z", "t", "x", "T", "dp", "dx", "eps0", "epsilon", "theta", "omega", "q_1"];
    const FORMS: [&str; 14] = [
        "1/2 pi ① ② ③^2",
        "1/4pi ① * ②",
        "4/3 pi ①^3 ②",
        "pi ①^2(②)",
        "①^2(②) ③",
        "3 ①/② ③",
        "①(②) ③",
        "①(② + ③)",
        "③ sin ① ②",
        "cos ① ② ③",
        "ln ①/② ③",
        "(①, ②)",
        "√① ②",
        "1/(① + ②) ③",
    ];
    let names = || prop::sample::subsequence(NAMES.to_vec(), 3).prop_shuffle();
    let units = [(); 3].map(|()| select(&["1", "m", "1/m"][..]));
    let cases = (select(&FORMS[..]), units, -3..=3, names(), names());
    let verdicts = std::cell::RefCell::new(Vec::new());
    for_all(3000, cases, |(form, units, power, names, others)| {
        let verdict = |names: &[&str]| {
            let result = format!("m^{power}");
            let checker =
                Checker::new(names.iter().copied().zip(units).chain([("Y", &*result)])).unwrap();
            let text = ['①', '②', '③']
                .iter()
                .zip(names)
                .fold(format!("Y = {form}"), |text, (mark, name)| text.replace(*mark, name));
            checker.check(&text).unwrap().verdict()
        };
        // Two names that begin with `d` are a derivative when one divides the other.
        let is_derivative = |names: &[&str]| {
            form.contains("①/②") && names[..2].iter().all(|name| name.starts_with('d'))
        };
        if !is_derivative(&names) && !is_derivative(&others) {
            assert_eq!(verdict(&names), verdict(&others), "{form}: {names:?}, {others:?}");
            verdicts.borrow_mut().push(verdict(&names));
        }
    });
    assert!(
        [Verdict::Consistent, Verdict::Inconsistent]
            .iter()
            .all(|verdict| verdicts.borrow().contains(verdict))
    );
}

#[test]
fn a_converted_quantity_agrees_and_a_multiple_of_it_differs() {
    let kinds = [
        &["m", "km", "ft", "inches", "nmi", "Å"][..],
        &["J", "kWh", "eV", "kcal", "Btu", "ft·lbf"],
        &["Pa", "psi", "atm", "mmHg", "N/mm^2"],
    ];
    let checker = Checker::builder().values(true).build().unwrap();
    for_all(
        500,
        (select(kinds.to_vec()), any::<[Index; 2]>(), 1..100_000_u32),
        |(kind, [from, to], number)| {
            let (from, to) = (from.get(kind), to.get(kind));
            let [source, target] = [from, to].map(|unit| Units::new().parse(unit).unwrap());
            let converted = source.convert(number.into(), &target).unwrap();
            for (factor, values) in [(1.0, Values::Agree), (1.1, Values::Differ)] {
                let text = format!("{number} {from} = {:.3e} {to}", converted * factor);
                assert_eq!(checker.check(&text).unwrap().values(), Some(values), "{text}");
            }
        },
    );
}

#[test]
fn any_document_gets_a_report_whose_spans_lie_in_it() {
    let texts: Vec<_> = corpus::lines(include_str!("../corpus/documents.txt"))
        .map(|line| line.replace('⏎', "\n"))
        .collect();
    let checker = Checker::builder().build().unwrap();
    for_all(1000, any::<[Index; 4]>(), |[first, second, cut, resume]| {
        let (head, tail) = (first.get(&texts), second.get(&texts));
        let keep = head.floor_char_boundary(cut.index(head.len() + 1));
        let text = format!(
            "{}{}",
            &head[..keep],
            &tail[tail.floor_char_boundary(resume.index(tail.len() + 1))..]
        );
        let report = checker.check_document(&text).unwrap();
        for span in report.diagnostics().iter().filter_map(|finding| finding.span()) {
            let by_chars: String =
                text.chars().take(span.chars().end).skip(span.chars().start).collect();
            assert_eq!(text[span.bytes()], by_chars, "{text}");
        }
    });
}

#[test]
fn pi_groups_are_dimensionless() {
    for_all(100, prop::collection::vec(dimension(), 0..10), |dimensions| {
        let variables = dimensions
            .iter()
            .enumerate()
            .map(|(index, dimension)| (format!("x{index}"), dimension.si_units()));
        let checker = Checker::new(variables).unwrap();
        let groups = checker.pi_groups(&[]).unwrap();
        assert!(groups.len() + 7 >= dimensions.len());
        for group in groups {
            let power = |(name, exponent): &(String, i32)| {
                let dimension =
                    RationalDimension::from(dimensions[name[1..].parse::<usize>().unwrap()]);
                dimension.pow(exponent.to_string().parse().unwrap()).unwrap()
            };
            assert!(
                group
                    .factors()
                    .iter()
                    .map(power)
                    .reduce(|a, b| a.multiply(b).unwrap())
                    .unwrap()
                    .is_dimensionless()
            );
        }
    });
}

fn assert_spans_are_usable(checker: &Checker, text: &str) {
    let spans: Vec<_> = match checker.check(text) {
        Ok(report) => {
            let findings = report.diagnostics().iter().filter_map(|finding| finding.span());
            report.sides().iter().map(|side| side.span()).chain(findings).collect()
        }
        Err(error) => error.span().into_iter().collect(),
    };
    assert!(spans.iter().all(|span| text.get(span.bytes()).is_some()), "{text}");
}

#[test]
fn arbitrary_and_damaged_text_gets_an_answer() {
    let cases = corpus::cases();
    for_all(500, any::<String>(), |text| {
        assert_spans_are_usable(&cases[0].checker, &text);
        assert_eq!(Units::new().parse(&text).is_ok(), Checker::new([("x", &text)]).is_ok());
    });
    for_all(2000, any::<[Index; 4]>(), |[first, second, cut, resume]| {
        let (head, tail) = (first.get(&cases), second.get(&cases));
        let keep = head.text.floor_char_boundary(cut.index(head.text.len() + 1));
        let from = tail.text.floor_char_boundary(resume.index(tail.text.len() + 1));
        assert_spans_are_usable(
            &head.checker,
            &format!("{}{}", &head.text[..keep], &tail.text[from..]),
        );
    });
}

#[test]
fn a_stray_character_is_never_dropped() {
    // Tags and captions are free text.
    let is_free = |text: &str| {
        [r"\stackrel", r"\overset", r"\tag", r"\color", r"\underbrace", "[2pt]", "{array}"]
            .iter()
            .any(|free| text.contains(free))
    };
    let cases: Vec<_> = corpus::cases()
        .into_iter()
        .filter(|case| case.label == "ok" && !is_free(&case.text))
        .collect();
    for_all(
        2000,
        (any::<[Index; 2]>(), select(&['?', '§', '☃', '€', '@', '\0', '"'][..])),
        |([which, at], stray)| {
            let case = which.get(&cases);
            let mut text = case.text.clone();
            text.insert(text.floor_char_boundary(at.index(text.len() + 1)), stray);
            if let Ok(report) = case.checker.check(&text) {
                assert!(!report.diagnostics().is_empty(), "{text}");
            }
        },
    );
}
