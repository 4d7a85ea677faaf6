//! Tables applied to whole slices.
//!
//! A binary table is 64 bytes, so one byte shuffle can look up a whole vector of operands. This
//! works for any table, including the user's own, and on plain `&[Value]` with no packing step.

#[allow(unsafe_code)]
mod simd;

use alloc::format;

use crate::{BinaryTable, Error, Result, UnaryTable, Value};

impl BinaryTable {
    /// Sets each `out[i]` to the result for `a[i]` and `b[i]`, with vector instructions where the
    /// processor has them.
    ///
    /// ```
    /// use kumiki_d8_logic::{Tables, Value::{Both, False, Neither, True}};
    ///
    /// let mut out = [True; 2];
    /// Tables::STANDARD.and().apply_slices(&[True, Both], &[Both, Neither], &mut out)?;
    /// assert_eq!(out, [Both, False]);
    /// # Ok::<(), kumiki_d8_logic::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the slices differ in length. `out` is then left as it was.
    pub fn apply_slices(&self, a: &[Value], b: &[Value], out: &mut [Value]) -> Result<()> {
        if let Some(operand) = [a, b].into_iter().find(|operand| operand.len() != out.len()) {
            return Err(Error::invalid(format!(
                "cannot apply the table: an operand has {} values, but the output has room for {}",
                operand.len(),
                out.len()
            )));
        }
        look_up(self, a, b, out);
        Ok(())
    }
}

impl UnaryTable {
    /// Sets each `out[i]` to the result for `a[i]`, with vector instructions where the processor
    /// has them.
    ///
    /// # Errors
    ///
    /// If the slices differ in length. `out` is then left as it was.
    pub fn apply_slice(&self, a: &[Value], out: &mut [Value]) -> Result<()> {
        self.widen().apply_slices(a, a, out)
    }
}

/// Fills the start of `out` with the results for `a` and `b`, and returns how many it wrote.
type Kernel = fn(&BinaryTable, &[Value], &[Value], &mut [Value]) -> usize;

/// Like [`BinaryTable::apply_slices`], for slices that are known to have the same length.
pub(crate) fn look_up(table: &BinaryTable, a: &[Value], b: &[Value], out: &mut [Value]) {
    let done = simd::kernels().next().map_or(0, |kernel| kernel(table, a, b, out));
    for ((out, &a), &b) in out[done..].iter_mut().zip(&a[done..]).zip(&b[done..]) {
        *out = table.apply(a, b);
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use proptest::prelude::*;
    use proptest::test_runner::TestRunner;

    use super::*;

    /// Tests each kernel directly, because the public functions use only the best one that this
    /// processor has.
    #[test]
    fn every_kernel_matches_the_table_in_every_cell_and_lane() {
        let cells = proptest::collection::vec(proptest::sample::select(&Value::ALL[..]), 64);
        // Each run of 64 holds all pairs, rotated one lane further than the run before.
        let pairs = (0..64 * 64).map(|i| (i + i / 64) % 64);
        let (a, b): (Vec<_>, Vec<_>) =
            pairs.map(|i| (Value::ALL[i / 8], Value::ALL[i % 8])).unzip();
        let outcome = TestRunner::deterministic().run(&cells, |cells| {
            let table = BinaryTable::from_fn(|a, b| cells[a.index() * 8 + b.index()]);
            let expected: Vec<_> = a.iter().zip(&b).map(|(&a, &b)| table.apply(a, b)).collect();
            for kernel in simd::kernels() {
                let mut out = [Value::True; 64 * 64];
                prop_assert_eq!(kernel(&table, &a, &b, &mut out), out.len());
                prop_assert_eq!(&out[..], &expected);
            }
            Ok(())
        });
        outcome.unwrap();
    }
}
