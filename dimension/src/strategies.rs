//! Proptest strategies for dimensions and equations.
//!
//! ```
//! use kumiki_dimension::{Verdict, strategies};
//! use proptest::prelude::*;
//!
//! proptest!(|(case in strategies::unbalanced_equation())| {
//!     let report = case.checker()?.check(case.text())?;
//!     prop_assert_eq!(report.verdict(), Verdict::Inconsistent);
//! });
//! ```

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::dimension::notation;
use crate::{Checker, Dimension, Exponent, RationalDimension, Result};

/// Dimensions with exponents from -4 to 4, which shrink towards a pure number.
pub fn dimension() -> impl Strategy<Value = Dimension> {
    prop::array::uniform7(prop_oneof![Just(0), -4_i16..=4]).prop_map(Dimension::new)
}

/// Fractions from -12 to 12, with denominators up to 6.
pub fn exponent() -> impl Strategy<Value = Exponent> {
    (-12..=12, 1..=6).prop_map(|(p, q)| Exponent::new(p, q).expect("the denominator is not zero"))
}

/// Dimensions whose exponents come from [`exponent`].
pub fn rational_dimension() -> impl Strategy<Value = RationalDimension> {
    prop::array::uniform7(exponent())
        .prop_map(|all| RationalDimension::new(all).expect("small exponents fit"))
}

/// A generated equation, and the variables that it needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Equation {
    text: String,
    variables: Vec<(String, String)>,
}

impl Equation {
    /// The equation, in Python, Unicode or LaTeX notation.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Each variable's name and unit.
    pub fn variables(&self) -> &[(String, String)] {
        &self.variables
    }

    /// A checker with those variables.
    ///
    /// # Errors
    ///
    /// As for [`Checker::new`].
    pub fn checker(&self) -> Result<Checker> {
        Checker::new(self.variables.iter().map(|(name, unit)| (name, unit)))
    }
}

/// Equations whose dimensions agree: sums, products, quotients, powers, roots and functions.
pub fn balanced_equation() -> impl Strategy<Value = Equation> {
    (shape(), dimension(), notations())
        .prop_map(|(shape, whole, notation)| Writer::equation(&shape, whole, notation).0)
}

/// Like [`balanced_equation`], but one variable has the wrong dimension.
pub fn unbalanced_equation() -> impl Strategy<Value = Equation> {
    let fault =
        dimension().prop_filter("a pure number changes nothing", |fault| !fault.is_dimensionless());
    (shape(), dimension(), notations(), any::<Index>(), fault).prop_map(
        |(shape, whole, notation, which, fault)| {
            // Every variable is used once, so nothing can cancel the fault.
            let (mut equation, dimensions) = Writer::equation(&shape, whole, notation);
            let which = which.index(dimensions.len());
            equation.variables[which].1 = times(dimensions[which], fault.into()).si_units();
            equation
        },
    )
}

#[derive(Clone, Copy, Debug)]
enum Notation {
    Python,
    Unicode,
    Latex,
}

fn notations() -> impl Strategy<Value = Notation> {
    select(&[Notation::Python, Notation::Unicode, Notation::Latex][..])
}

/// The shape of an expression. It can be given any dimension by choosing the dimensions of its
/// variables.
#[derive(Clone, Debug)]
enum Shape {
    Variable,
    Sum(Box<[Shape; 2]>),
    /// The second operand has this dimension.
    Product(Box<[Shape; 2]>, Dimension),
    Quotient(Box<[Shape; 2]>, Dimension),
    /// The first operand times the sine of the second.
    Wave(Box<[Shape; 2]>),
    Square(Box<Shape>),
    Root(Box<Shape>),
}

fn shape() -> impl Strategy<Value = Shape> {
    Just(Shape::Variable).prop_recursive(4, 16, 2, |inner| {
        let pair = || prop::array::uniform2(inner.clone()).prop_map(Box::new);
        prop_oneof![
            pair().prop_map(Shape::Sum),
            (pair(), dimension()).prop_map(|(pair, second)| Shape::Product(pair, second)),
            (pair(), dimension()).prop_map(|(pair, second)| Shape::Quotient(pair, second)),
            pair().prop_map(Shape::Wave),
            inner.clone().prop_map(|shape| Shape::Square(Box::new(shape))),
            inner.clone().prop_map(|shape| Shape::Root(Box::new(shape))),
        ]
    })
}

fn times(a: RationalDimension, b: RationalDimension) -> RationalDimension {
    a.multiply(b).expect("small exponents fit")
}

struct Writer {
    notation: Notation,
    dimensions: Vec<RationalDimension>,
}

impl Writer {
    const LETTERS: [(&str, &str, &str); 4] =
        [("x", "x", "x"), ("rho", "ρ", "\\rho"), ("F", "F", "\\vec{F}"), ("omega", "ω", "\\omega")];

    fn equation(
        shape: &Shape,
        whole: Dimension,
        notation: Notation,
    ) -> (Equation, Vec<RationalDimension>) {
        let mut writer = Self { notation, dimensions: Vec::new() };
        let text =
            format!("{} = {}", writer.variable(whole.into()), writer.write(shape, whole.into()));
        let declare = |(index, dimension): (usize, &RationalDimension)| {
            (format!("{}_{index}", Self::LETTERS[index % 4].0), dimension.si_units())
        };
        (
            Equation {
                text,
                variables: writer.dimensions.iter().enumerate().map(declare).collect(),
            },
            writer.dimensions,
        )
    }

    fn variable(&mut self, dimension: RationalDimension) -> String {
        let index = self.dimensions.len();
        self.dimensions.push(dimension);
        let (python, unicode, latex) = Self::LETTERS[index % 4];
        match self.notation {
            Notation::Python => format!("{python}_{index}"),
            Notation::Latex => format!("{latex}_{{{index}}}"),
            Notation::Unicode => {
                let lower = |digit: u8| char::from_u32(u32::from('₀') + u32::from(digit - b'0'));
                unicode.chars().chain(index.to_string().bytes().filter_map(lower)).collect()
            }
        }
    }

    fn write(&mut self, shape: &Shape, whole: RationalDimension) -> String {
        let half = || whole.pow(Exponent::HALF).expect("small exponents fit");
        let (operands, dimensions) = match shape {
            Shape::Variable => return self.variable(whole),
            Shape::Sum(pair) => (&pair[..], [whole; 2]),
            Shape::Product(pair, second) => (
                &pair[..],
                [times(whole, RationalDimension::from(*second).inverse()), (*second).into()],
            ),
            Shape::Quotient(pair, second) => {
                (&pair[..], [times(whole, (*second).into()), (*second).into()])
            }
            Shape::Wave(pair) => (&pair[..], [whole, RationalDimension::DIMENSIONLESS]),
            Shape::Square(only) => (std::slice::from_ref(&**only), [half(); 2]),
            Shape::Root(only) => (std::slice::from_ref(&**only), [times(whole, whole); 2]),
        };
        let parts: Vec<_> = operands
            .iter()
            .zip(dimensions)
            .map(|(shape, dimension)| self.write(shape, dimension))
            .collect();
        let (a, b) = (&parts[0], &parts[parts.len() - 1]);
        match (shape, self.notation) {
            (Shape::Sum(_), Notation::Latex) => format!("\\left({a} - {b}\\right)"),
            (Shape::Sum(_) | Shape::Variable, _) => format!("({a} + {b})"),
            (Shape::Product(..), Notation::Python) => format!("{a}*{b}"),
            (Shape::Product(..), Notation::Unicode) => format!("{a}·{b}"),
            (Shape::Product(..), Notation::Latex) => format!("{a} \\cdot {b}"),
            (Shape::Quotient(..), Notation::Latex) => format!("\\frac{{{a}}}{{{b}}}"),
            (Shape::Quotient(..), _) => format!("{a}/({b})"),
            (Shape::Wave(_), Notation::Python) => format!("{a}*np.sin({b})"),
            (Shape::Wave(_), Notation::Unicode) => format!("{a}·sin({b})"),
            (Shape::Wave(_), Notation::Latex) => format!("{a}\\sin\\left({b}\\right)"),
            (Shape::Square(_), Notation::Python) => format!("({a})**2"),
            (Shape::Square(_), Notation::Unicode) => {
                notation::power(&format!("({a})"), Exponent::whole(2))
            }
            (Shape::Square(_), Notation::Latex) => format!("\\left({a}\\right)^{{2}}"),
            (Shape::Root(_), Notation::Python) => format!("sqrt({a})"),
            (Shape::Root(_), Notation::Unicode) => format!("√({a})"),
            (Shape::Root(_), Notation::Latex) => format!("\\sqrt{{{a}}}"),
        }
    }
}
