//! Tensors in 8 bits: a signed byte for each value, and a scale for each output channel.

use crate::Tensor;

/// Follows a narrow tensor's name in that of its scales.
pub(crate) const SCALES: &str = ".scales";
const LEVELS: f32 = i8::MAX as f32;

pub(crate) struct Narrow {
    pub levels: Vec<i8>,
    pub scales: Vec<f32>,
}

impl Narrow {
    pub fn of(Tensor { shape, data }: &Tensor) -> Self {
        let (mut levels, mut scales) = (Vec::with_capacity(data.len()), Vec::new());
        for channel in data.chunks(data.len() / shape[0]) {
            let largest = channel.iter().fold(0.0, |most, x| x.abs().max(most));
            let scale = (largest / LEVELS).max(f32::MIN_POSITIVE);
            levels.extend(channel.iter().map(|x| (x / scale).round() as i8));
            scales.push(scale);
        }
        Self { levels, scales }
    }
}

/// `None` unless there is a scale for each channel.
pub(crate) fn widened(shape: &[usize], levels: &[i8], scales: &[f32]) -> Option<Tensor> {
    let each = levels
        .len()
        .checked_div(scales.len())
        .filter(|&each| each > 0)?;
    let mut data = Vec::with_capacity(levels.len());
    for (channel, scale) in levels.chunks(each).zip(scales) {
        data.extend(channel.iter().map(|&level| f32::from(level) * scale));
    }
    let shape = shape.to_vec();
    (shape.first() == Some(&scales.len())).then_some(Tensor { shape, data })
}

impl Tensor {
    /// Whether its channels are long enough for their scales to repay themselves.
    pub fn can_be_narrowed(&self) -> bool {
        matches!(self.shape[..], [channels, _, ..] if channels > 1 && self.data.len() >= 4 * channels)
    }

    /// As it would read back from 8 bits.
    pub fn narrowed(&self) -> Self {
        let Narrow { levels, scales } = Narrow::of(self);
        widened(&self.shape, &levels, &scales).unwrap_or_else(|| self.clone())
    }
}
