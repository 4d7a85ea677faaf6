//! The functions that equations may use.

/// What a function does to dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    /// Takes pure numbers and gives one.
    OfNumbers(Curve),
    /// Like `OfNumbers`, but a number after it is its whole argument, so `ln 2 τ` is `ln(2) τ`.
    Logarithm(LogBase),
    /// Gives the dimension of its argument.
    Same,
    /// Gives the dimension of its argument, and its absolute value.
    Magnitude,
    /// `Sum(x[i], (i, 1, n))`, which has the dimension of its first argument.
    Sum,
    /// `Piecewise((value, condition), …)`.
    Piecewise,
    /// Gives the dimension that all its arguments share.
    Alike,
    /// Takes arguments that agree and gives a pure number.
    Angle,
    /// Takes anything and gives a pure number.
    Sign,
    /// Raises its argument to this numerator over this denominator.
    Power(u8, u8),
    /// `pow(base, exponent)`.
    Pow,
    Product,
    Quotient,
    /// `diff(f, x, 2)`.
    Derivative,
    /// `integrate(f, x)` or `integrate(f, (x, a, b))`.
    Integrate,
    /// Dirac's delta, which has the inverse of its argument's dimension.
    Dirac,
    /// Big O, which hides a constant of any dimension.
    Order,
    /// SymPy's `Eq(left, right)`.
    Equation,
}

/// A function of one pure number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Curve {
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Exp,
    /// A function whose value is not computed.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LogBase {
    Natural,
    Whole(u8),
    /// `log` alone, which is to base 10 on paper and to base e in programs.
    Unstated,
    /// A base whose value is not kept, so the logarithm is not computed.
    Other,
}

impl Function {
    pub(super) const OF_NUMBERS: Self = Self::OfNumbers(Curve::Other);

    /// The function that a raised `-1` makes of this one, as `sin⁻¹` is the arcsine.
    pub(super) fn inverse(self) -> Option<Self> {
        Some(Self::OfNumbers(match self {
            Self::OfNumbers(Curve::Sin) => Curve::Asin,
            Self::OfNumbers(Curve::Cos) => Curve::Acos,
            Self::OfNumbers(Curve::Tan) => Curve::Atan,
            Self::OfNumbers(_) => Curve::Other,
            _ => return None,
        }))
    }

    /// Functions that need no brackets, and may be run together with names as in `mgsinθ`.
    pub(super) fn elementary(name: &str) -> Option<Self> {
        Some(match name {
            "sin" => Self::OfNumbers(Curve::Sin),
            "cos" => Self::OfNumbers(Curve::Cos),
            "tan" => Self::OfNumbers(Curve::Tan),
            "arcsin" => Self::OfNumbers(Curve::Asin),
            "arccos" => Self::OfNumbers(Curve::Acos),
            "arctan" => Self::OfNumbers(Curve::Atan),
            "sinh" => Self::OfNumbers(Curve::Sinh),
            "cosh" => Self::OfNumbers(Curve::Cosh),
            "tanh" => Self::OfNumbers(Curve::Tanh),
            "exp" => Self::OfNumbers(Curve::Exp),
            "cot" | "sec" | "csc" | "cosec" | "coth" | "sech" | "csch" | "arccot" | "arcsec"
            | "arccsc" | "arsinh" | "arcosh" | "artanh" | "arcsinh" | "arccosh" | "arctanh"
            | "erf" | "erfc" | "sinc" => Self::OF_NUMBERS,
            "ln" => Self::Logarithm(LogBase::Natural),
            "log" => Self::Logarithm(LogBase::Unstated),
            "log2" => Self::Logarithm(LogBase::Whole(2)),
            "log10" => Self::Logarithm(LogBase::Whole(10)),
            "sqrt" => Self::Power(1, 2),
            "sgn" => Self::Sign,
            _ => return None,
        })
    }

    /// Functions whose name counts only as a whole word before a bracket, or as a LaTeX command.
    pub(super) fn called(name: &str) -> Option<Self> {
        Some(match name {
            "asin" => Self::OfNumbers(Curve::Asin),
            "acos" => Self::OfNumbers(Curve::Acos),
            "atan" | "arctg" => Self::OfNumbers(Curve::Atan),
            "acot" | "asinh" | "acosh" | "atanh" | "acoth" | "tg" | "ctg" | "arcctg" | "exp2"
            | "expm1" | "erfinv" | "floor" | "ceil" | "ceiling" | "round" | "factorial"
            | "binom" | "binomial" | "Gamma" | "lgamma" | "radians" | "degrees" | "deg2rad"
            | "rad2deg" | "Sin" | "Cos" | "Tan" | "Exp" | "besselj" | "bessely" | "besseli"
            | "besselk" | "hermite" | "legendre" | "laguerre" | "LambertW" | "lambertw"
            | "elliptic_k" | "elliptic_e" => Self::OF_NUMBERS,
            "lg" => Self::Logarithm(LogBase::Whole(10)),
            "log1p" | "Log" | "Ln" => Self::Logarithm(LogBase::Other),
            "abs" | "fabs" | "Abs" => Self::Magnitude,
            "norm" | "conj" | "conjugate" | "real" | "imag" | "Re" | "Im" | "sum" | "mean"
            | "avg" | "average" | "std" | "tr" | "Tr" | "trace" | "float" => Self::Same,
            "Sum" => Self::Sum,
            "Piecewise" => Self::Piecewise,
            "min" | "max" | "Min" | "Max" | "minimum" | "maximum" | "sup" | "hypot" | "fmod"
            | "mod" | "clip" | "clamp" => Self::Alike,
            "atan2" | "arctan2" => Self::Angle,
            "sign" | "arg" | "heaviside" | "Heaviside" => Self::Sign,
            "Sqrt" => Self::Power(1, 2),
            "cbrt" => Self::Power(1, 3),
            "square" | "var" | "Var" => Self::Power(2, 1),
            "pow" | "power" | "Pow" => Self::Pow,
            "dot" | "cross" | "inner" | "outer" => Self::Product,
            "Rational" | "Fraction" => Self::Quotient,
            "diff" | "Derivative" => Self::Derivative,
            "integrate" | "Integral" | "trapz" | "trapezoid" => Self::Integrate,
            "delta" | "DiracDelta" => Self::Dirac,
            "O" => Self::Order,
            "Eq" => Self::Equation,
            _ => return Self::elementary(name),
        })
    }
}
