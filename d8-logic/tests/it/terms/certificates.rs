use kumiki_d8_logic::{Function, OperatorSet, Tables, Value};

use super::assert_computes;
use super::families::{algebra_of, complete_sets};
use crate::completeness::all_tables;
use crate::completeness::planted::{CLASSES, plant};
use crate::random::{Random, cases};

/// Whether the set got a certificate, which must then hold.
#[track_caller]
fn is_certified(size: usize, operations: &[Function<usize>]) -> bool {
    let algebra = algebra_of(size, operations);
    let Some(certificate) = algebra.certificate().unwrap() else { return false };
    assert_eq!(algebra.verify_certificate(&certificate), Ok(()));
    let webb = Function::binary(size, |x, y| (x.max(y) + 1) % size);
    assert_computes(size, operations, &certificate.term, &webb);
    true
}

#[test]
fn the_lean_tables_have_a_certificate_only_with_constants() {
    let plain = OperatorSet::from_tables(&Tables::LEAN);
    assert_eq!(plain.certificate(), Ok(None));

    let set = plain.clone().constants(Value::ALL);
    let certificate = set.certificate().unwrap().unwrap();
    assert_eq!(set.verify_certificate(&certificate), Ok(()));
    assert!(plain.verify_certificate(&certificate).is_err());
}

#[test]
fn every_operation_that_is_complete_alone_on_two_or_three_values_has_a_certificate() {
    for (size, published) in [(2, 2), (3, 3774)] {
        let certified =
            all_tables(size).filter(|rows| is_certified(size, &[Function::Binary(rows.clone())]));
        assert_eq!(certified.count(), published);
    }
}

fn certify_seeded_sets(count: usize) {
    for sample in complete_sets().take(count) {
        assert!(is_certified(8, &sample.operations), "{}: {:?}", sample.family, sample.operations);
    }
}

#[test]
fn sparse_and_structured_sets_on_eight_values_have_certificates() {
    certify_seeded_sets(cases(20));
}

#[test]
#[ignore = "takes over a minute without optimisation"]
fn a_thousand_seeded_sets_on_eight_values_have_certificates() {
    certify_seeded_sets(1000);
}

#[test]
fn sets_that_are_one_cell_from_incomplete_have_certificates() {
    let mut random = Random::new(24);
    for class in CLASSES {
        let mut certified = 0;
        for round in 0..cases(21) {
            let size = 2 + round % 7;
            let Some(mut tables) = plant(class, size, 2 + random.below(3), &mut random) else {
                continue;
            };
            let [x, y, result] = [(); 3].map(|()| random.below(size));
            tables[0][x][y] = result;
            let operations: Vec<_> = tables.into_iter().map(Function::Binary).collect();
            certified += usize::from(is_certified(size, &operations));
        }
        assert!(certified > 0, "no set near the class {class} was complete");
    }
}

#[test]
fn a_budget_that_is_too_small_is_a_limit_and_not_a_no() {
    let set = OperatorSet::from_tables(&Tables::LEAN).constants(Value::ALL);
    let error = set.certificate_within(1000).unwrap_err();
    assert!(error.is_limit() && error.to_string().contains("budget of 1000"), "{error}");
}
