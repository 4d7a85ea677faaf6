//! The crate's only unsafe code: table look-ups by byte shuffle.
//!
//! A `Value` is one byte that is less than 8. Every kernel stores only bytes that it read from a
//! table of `Value`s, so its output is always valid.

use super::Kernel;
use crate::Value;

/// The kernels that this processor can run, fastest first.
pub(super) fn kernels() -> impl Iterator<Item = Kernel> {
    let candidates: [Option<Kernel>; _] = cfg_select! {
        // An x86-64 target without SSE2 is an operating system or firmware, which must not use
        // vector registers.
        all(target_arch = "x86_64", target_feature = "sse2") => x86::kernels(),
        all(target_arch = "aarch64", target_feature = "neon", target_endian = "little") => {
            [Some(arm::neon)]
        }
        _ => [],
    };
    candidates.into_iter().flatten()
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod x86 {
    use core::arch::x86_64::*;

    use super::Kernel;
    use crate::{BinaryTable, Value};

    macro_rules! has {
        ($($feature:tt),+) => {
            cfg_select! {
                feature = "std" => $(std::arch::is_x86_feature_detected!($feature))&&+,
                _ => cfg!(all($(target_feature = $feature),+)),
            }
        };
    }

    pub(super) fn kernels() -> [Option<Kernel>; 2] {
        // SAFETY: this closure is returned below only if the processor has both features.
        let wide: Kernel = |table, a, b, out| unsafe { avx512(table, a, b, out) };
        // SAFETY: this closure is returned below only if the processor has the feature.
        let narrow: Kernel = |table, a, b, out| unsafe { avx2(table, a, b, out) };
        [has!("avx512bw", "avx512vbmi").then_some(wide), has!("avx2").then_some(narrow)]
    }

    #[target_feature(enable = "avx512bw,avx512vbmi")]
    fn avx512(table: &BinaryTable, a: &[Value], b: &[Value], out: &mut [Value]) -> usize {
        // SAFETY: the rows are 64 contiguous bytes.
        let cells = unsafe { _mm512_loadu_si512(table.rows().as_ptr().cast()) };
        super::in_chunks::<64>(a, b, out, |a, b, out| {
            // SAFETY: each array is one vector long, and the shuffle yields only cells.
            unsafe {
                let a = _mm512_loadu_si512(a.as_ptr().cast());
                let b = _mm512_loadu_si512(b.as_ptr().cast());
                let index = _mm512_or_si512(_mm512_slli_epi16::<3>(a), b);
                _mm512_storeu_si512(out.as_mut_ptr().cast(), _mm512_permutexvar_epi8(index, cells));
            }
        })
    }

    /// Looks up 32 values at a time.
    ///
    /// The AVX2 shuffle can index only 16 bytes, which is two rows of the table, and it yields zero
    /// for a negative index. So the kernel shuffles each of the four pairs of rows in turn, and
    /// subtracts 16 from the index after each. All the pairs after the wanted one then yield zero.
    /// Each pair is stored XORed with the pair before it, so XORing the four results cancels the
    /// earlier pairs and leaves the wanted cell.
    #[target_feature(enable = "avx2")]
    fn avx2(table: &BinaryTable, a: &[Value], b: &[Value], out: &mut [Value]) -> usize {
        let mut previous = _mm256_setzero_si256();
        let differences = [0, 2, 4, 6].map(|row| {
            // SAFETY: two rows are 16 contiguous bytes.
            let pair = unsafe { _mm_loadu_si128(table.rows()[row..row + 2].as_ptr().cast()) };
            let pair = _mm256_broadcastsi128_si256(pair);
            _mm256_xor_si256(pair, core::mem::replace(&mut previous, pair))
        });
        super::in_chunks::<32>(a, b, out, |a, b, out| {
            // SAFETY: each array is one vector long, and the XORs leave exactly one cell of the
            // table.
            unsafe {
                let a = _mm256_loadu_si256(a.as_ptr().cast());
                let b = _mm256_loadu_si256(b.as_ptr().cast());
                let mut index = _mm256_or_si256(_mm256_slli_epi16::<3>(a), b);
                let mut cells = _mm256_setzero_si256();
                for difference in differences {
                    cells = _mm256_xor_si256(cells, _mm256_shuffle_epi8(difference, index));
                    index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
                }
                _mm256_storeu_si256(out.as_mut_ptr().cast(), cells);
            }
        })
    }
}

#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod arm {
    use core::arch::aarch64::*;

    use crate::{BinaryTable, Value};

    pub(super) fn neon(table: &BinaryTable, a: &[Value], b: &[Value], out: &mut [Value]) -> usize {
        // SAFETY: the target has NEON, and the rows are 64 contiguous bytes.
        let cells = unsafe { vld1q_u8_x4(table.rows().as_ptr().cast()) };
        super::in_chunks::<16>(a, b, out, |a, b, out| {
            // SAFETY: each array is one vector long, and the shuffle yields only cells.
            unsafe {
                let (a, b) = (vld1q_u8(a.as_ptr().cast()), vld1q_u8(b.as_ptr().cast()));
                vst1q_u8(out.as_mut_ptr().cast(), vqtbl4q_u8(cells, vsliq_n_u8::<3>(b, a)));
            }
        })
    }
}

/// Calls `step` on each whole chunk of `N` values, and returns the number of values covered.
#[allow(dead_code, reason = "some targets have no kernel")]
#[inline(always)]
fn in_chunks<const N: usize>(
    a: &[Value],
    b: &[Value],
    out: &mut [Value],
    mut step: impl FnMut(&[Value; N], &[Value; N], &mut [Value; N]),
) -> usize {
    let chunks = a.as_chunks().0.iter().zip(b.as_chunks().0).zip(out.as_chunks_mut().0);
    let covered = chunks.len() * N;
    for ((a, b), out) in chunks {
        step(a, b, out);
    }
    covered
}
