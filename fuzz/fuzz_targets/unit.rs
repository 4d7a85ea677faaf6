//! Any text is refused, or is a unit whose dimension prints and reads back the same, and whose
//! factor is what converting it to SI gives.

#![no_main]

use kumiki_dimension::{Exponent, RationalDimension, Units};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|text: &str| {
    let units = Units::new();
    let read = [units.parse(text).map(|unit| unit.dimension()), text.parse::<RationalDimension>()];
    for dimension in read.into_iter().flatten() {
        assert_eq!(dimension.to_string().parse(), Ok(dimension));
        assert_eq!(units.parse(&dimension.si_units()).map(|unit| unit.dimension()), Ok(dimension));
    }
    if let Ok(unit) = units.parse(text)
        && let Some(factor) = unit.si_factor()
    {
        let si = units.parse(&unit.dimension().si_units()).unwrap();
        let step = unit.convert(1.0, &si).unwrap() - unit.convert(0.0, &si).unwrap();
        assert!(factor > 0.0 && (step / factor - 1.0).abs() < 1e-9);
    }
    if let Ok(exponent) = text.parse::<Exponent>() {
        assert_eq!(exponent.to_string().parse(), Ok(exponent));
    }
});
