//! BERT's encoder, on the matrix and vector kernels of the RTen runtime.
//!
//! A matrix here is a row of floats for each token, one row after another.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

/// What is needed of a `config.json`.
#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_act: String,
    position_embedding_type: Option<String>,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    vocab_size: usize,
    layer_norm_eps: f32,
}

pub(super) struct Bert {
    width: usize,
    heads: usize,
    words: Vec<f32>,
    /// The position embeddings, with the token-type embedding of the first sentence already added.
    /// A text is never a pair of sentences, so that embedding is the same for every token.
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    /// The query, key and value projections side by side, so that one matrix product computes all
    /// three.
    attention: Linear,
    attention_output: Linear,
    attention_norm: Norm,
    expand: Linear,
    contract: Linear,
    output_norm: Norm,
}

struct Linear {
    inputs: usize,
    weights: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Bert {
    pub(super) fn load(config: &Config, safetensors: &[u8]) -> Result<Self, String> {
        let (width, heads, inner) =
            (config.hidden_size, config.num_attention_heads, config.intermediate_size);
        if config.model_type != "bert"
            || config.hidden_act != "gelu"
            || config.position_embedding_type.as_ref().is_some_and(|kind| kind != "absolute")
            || [width, inner, config.type_vocab_size].contains(&0)
            || config.max_position_embeddings < 2
            || !width.is_multiple_of(heads)
        {
            return Err("it is not a BERT with GELU and absolute positions".to_owned());
        }
        let tensors = SafeTensors::deserialize(safetensors)
            .map_err(|error| format!("its weights: {error}"))?;
        let weights = Weights { tensors, config };

        let layer = |number: usize| {
            let name = |part: &str| format!("encoder.layer.{number}.{part}");
            let attention =
                ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
            Ok(Layer {
                attention: weights.linear(&attention, width, width)?,
                attention_output: weights.linear(
                    &[name("attention.output.dense")],
                    width,
                    width,
                )?,
                attention_norm: weights.norm(&name("attention.output.LayerNorm"))?,
                expand: weights.linear(&[name("intermediate.dense")], width, inner)?,
                contract: weights.linear(&[name("output.dense")], inner, width)?,
                output_norm: weights.norm(&name("output.LayerNorm"))?,
            })
        };
        let table = |name: &str, rows| {
            weights.floats(&format!("embeddings.{name}_embeddings.weight"), &[rows, width])
        };
        let mut positions = table("position", config.max_position_embeddings)?;
        let sentences = table("token_type", config.type_vocab_size)?;
        positions.chunks_mut(width).for_each(|position| add(position, &sentences[..width]));
        Ok(Self {
            width,
            heads,
            words: table("word", config.vocab_size)?,
            positions,
            norm: weights.norm("embeddings.LayerNorm")?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_, String>>()?,
        })
    }

    pub(super) fn vocabulary_size(&self) -> usize {
        self.words.len() / self.width
    }

    pub(super) fn max_tokens(&self) -> usize {
        self.positions.len() / self.width
    }

    /// The mean of the tokens' vectors after the last layer.
    pub(super) fn embed(&self, tokens: &[usize]) -> Result<Vec<f32>, String> {
        let gemm = GemmExecutor::new();
        let word = |&token: &usize| &self.words[token * self.width..][..self.width];
        let mut state = tokens.iter().map(word).collect::<Vec<_>>().concat();
        self.norm.add_and_apply(&mut state, &self.positions);
        for layer in &self.layers {
            let attended =
                self.attend(&gemm, &layer.attention.apply(&gemm, &state)?, tokens.len())?;
            layer
                .attention_norm
                .add_and_apply(&mut state, &layer.attention_output.apply(&gemm, &attended)?);
            let mut expanded = layer.expand.apply(&gemm, &state)?;
            Gelu {}.map_mut(&mut expanded);
            layer.output_norm.add_and_apply(&mut state, &layer.contract.apply(&gemm, &expanded)?);
        }
        let mut sum = vec![0.0; self.width];
        state.chunks(self.width).for_each(|token| add(&mut sum, token));
        Ok(sum.into_iter().map(|part| part / tokens.len() as f32).collect())
    }

    /// Scaled dot-product attention, one head at a time. A row of `parts` is a token's queries, then
    /// its keys, then its values.
    fn attend(
        &self,
        gemm: &GemmExecutor,
        parts: &[f32],
        tokens: usize,
    ) -> Result<Vec<f32>, String> {
        let size = self.width / self.heads;
        let mut attended = vec![0.0; tokens * self.width];
        let (mut weights, mut mixed) = (vec![0.0; tokens * tokens], vec![0.0; tokens * size]);
        for head in (0..self.width).step_by(size) {
            let part = |number: usize| &parts[number * self.width + head..];
            let queries = matrix(part(0), [tokens, size], [3 * self.width, 1])?;
            let keys = matrix(part(1), [size, tokens], [1, 3 * self.width])?;
            let scaled =
                GemmOptions { alpha: (size as f32).sqrt().recip(), ..GemmOptions::default() };
            multiply(gemm, &mut weights, queries, GemmInputB::Unpacked(keys), scaled)?;
            for row in weights.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            let values =
                GemmInputB::Unpacked(matrix(part(2), [tokens, size], [3 * self.width, 1])?);
            let weights = matrix(&weights, [tokens, tokens], [tokens, 1])?;
            multiply(gemm, &mut mixed, weights, values, GemmOptions::default())?;
            for (row, mixed) in attended.chunks_mut(self.width).zip(mixed.chunks(size)) {
                row[head..head + size].copy_from_slice(mixed);
            }
        }
        Ok(attended)
    }
}

impl Linear {
    fn apply(&self, gemm: &GemmExecutor, rows: &[f32]) -> Result<Vec<f32>, String> {
        let count = rows.len() / self.inputs;
        let mut output = vec![0.0; count * self.bias.len()];
        let biased =
            GemmOptions { bias: Some(BiasVector::Row(&self.bias)), ..GemmOptions::default() };
        let rows = matrix(rows, [count, self.inputs], [self.inputs, 1])?;
        multiply(gemm, &mut output, rows, GemmInputB::Packed(&self.weights), biased)?;
        Ok(output)
    }
}

impl Norm {
    /// Adds `change` to `rows`, and brings each row to a mean of 0 and a variance of 1 before its
    /// own scale and bias.
    fn add_and_apply(&self, rows: &mut [f32], change: &[f32]) {
        add(rows, change);
        let width = self.scale.len() as f32;
        for row in rows.chunks_mut(self.scale.len()) {
            let mean = Sum::new(row).dispatch() / width;
            let variance = SumSquareSub::new(row, mean).dispatch() / width;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scale),
                element_bias: Some(&self.bias),
                ..NormalizeOptions::default()
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

struct Weights<'a> {
    tensors: SafeTensors<'a>,
    config: &'a Config,
}

impl Weights<'_> {
    fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, String> {
        let tensor = self.tensors.tensor(name).map_err(|error| format!("its weights: {error}"))?;
        if tensor.dtype() != Dtype::F32 || tensor.shape() != shape {
            return Err(format!("its weights: {name} is not 32-bit floats of the shape {shape:?}"));
        }
        Ok(tensor.data().as_chunks().0.iter().map(|&float| f32::from_le_bytes(float)).collect())
    }

    /// Joins the linear layers called `names` into one layer. Each has this many inputs and
    /// outputs.
    fn linear(&self, names: &[String], inputs: usize, outputs: usize) -> Result<Linear, String> {
        let (mut weights, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            weights.extend(self.floats(&format!("{name}.weight"), &[outputs, inputs])?);
            bias.extend(self.floats(&format!("{name}.bias"), &[outputs])?);
        }
        // The file has a row for each output, and the product needs a column.
        let weights = GemmExecutor::<f32>::new().prepack_b(matrix(
            &weights,
            [inputs, bias.len()],
            [1, inputs],
        )?);
        Ok(Linear { inputs, weights, bias })
    }

    fn norm(&self, name: &str) -> Result<Norm, String> {
        let part = |part| self.floats(&format!("{name}.{part}"), &[self.config.hidden_size]);
        Ok(Norm {
            scale: part("weight")?,
            bias: part("bias")?,
            epsilon: self.config.layer_norm_eps,
        })
    }
}

fn matrix(floats: &[f32], shape: [usize; 2], strides: [usize; 2]) -> Result<Matrix<'_>, String> {
    Matrix::from_slice_with_strides(shape, floats, strides).map_err(|error| error.to_string())
}

fn multiply(
    gemm: &GemmExecutor,
    product: &mut [f32],
    left: Matrix<'_>,
    right: GemmInputB<'_, f32>,
    options: GemmOptions<'_, f32, f32, f32>,
) -> Result<(), String> {
    gemm.gemm(product, GemmInputA::Unpacked(left), right, options)
        .map_err(|error| error.to_string())
}

fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
