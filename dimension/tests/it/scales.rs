//! The sizes of units, and conversion.

use kumiki_dimension::{Unit, Units};

fn unit(text: &str) -> Unit {
    Units::new().parse(text).unwrap()
}

#[test]
fn exact_units_convert_exactly() {
    for (value, from, expected, to) in [
        (1.0, "ft", 12.0, "in"),
        (0.1, "km", 100.0, "m"),
        (1.0, "mi^2", 640.0, "acre"),
        (1.0, "gal", 3.785411784, "L"),
        (1.0, "psi", 144.0, "lbf/ft^2"),
        (1.0, "hp", 33000.0, "ft·lbf/min"),
        (1.0, "kWh", 3.6, "MJ"),
        (1.0, "atm", 760.0, "torr"),
        (1.0, "rev", 360.0, "°"),
        (1.0, "MiB", 8388608.0, "bit"),
        (1.0, "eV", 1.602176634e-19, "J"),
        (5.0, "L/100km", 0.05, "mm^2"),
        (1.0, r"\micro\meter\per\milli\second", 1.0, "mm/s"),
        (1.0, "k[lbf_av]", 1000.0, "lbf"),
        (1.0, "mass in g", 0.001, "kg"),
        (1.0, "square kilo metre", 1e6, "m2"),
        (-40.0, "°C", -40.0, "°F"),
        (0.0, "degC", 273.15, "K"),
        (9.0, "Δ°F", 5.0, "K"),
        (1.0, "J/(g °C)", 1000.0, "J/(kg K)"),
    ] {
        assert_eq!(unit(from).convert(value, &unit(to)), Ok(expected), "{from} to {to}");
        assert!(unit(from).is_exact(), "{from}");
    }
}

#[test]
fn measured_and_logarithmic_units_say_what_they_are() {
    assert_eq!((unit("Da").is_exact(), unit("Da").si_factor()), (false, Some(1.66053906892e-27)));
    assert_eq!(unit("dB").si_factor(), None);
    for (from, value, to, cause) in [
        ("dB", 3.0, "1", "logarithmic"),
        ("kg", 1.0, "N", "its unit is mass (M), but the target is force"),
        ("m", f64::NAN, "km", "out of range"),
        ("Qm", 1e300, "m", "out of range"),
    ] {
        let error = unit(from).convert(value, &unit(to)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
