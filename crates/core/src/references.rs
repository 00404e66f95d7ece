//! The training photos that a model remembers, as embeddings, to tell how near a new one lies.

use lithoscope_network::Tensor;
use lithoscope_photos::Entry;
use ndarray::{Array2, ArrayView1, Axis};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64;

use crate::calibration;

/// Keeps a model's size and a photo's time from growing with the collection.
const MOST: usize = 4096;

/// A row of unit length per photo.
#[derive(Debug, Clone, Default)]
pub(crate) struct References(Array2<f32>);

impl References {
    /// Its tensor in a model's file.
    pub const NAME: &str = "references";

    pub fn new(embeddings: &[Vec<f32>]) -> Self {
        let shape = (embeddings.len(), embeddings.first().map_or(0, Vec::len));
        Self(Array2::from_shape_vec(shape, embeddings.concat()).expect("rows of one length"))
    }

    /// `None` unless it has finite rows of so many channels.
    pub fn from_tensor(Tensor { shape, data }: &Tensor, channels: usize) -> Option<Self> {
        let rows = Array2::from_shape_vec((*shape.first()?, channels), data.clone()).ok()?;
        data.iter().all(|x| x.is_finite()).then_some(Self(rows))
    }

    pub fn to_tensor(&self) -> Option<Tensor> {
        (!self.0.is_empty()).then(|| Tensor {
            shape: self.0.shape().to_vec(),
            data: self.0.iter().copied().collect(),
        })
    }

    /// One minus the cosine to the nearest.
    pub fn distance(&self, embedding: &[f32]) -> f32 {
        self.distances(embedding).fold(f32::INFINITY, f32::min)
    }

    pub fn distances(&self, embedding: &[f32]) -> impl Iterator<Item = f32> {
        let (rows, embedding) = (self.0.rows().into_iter(), ArrayView1::from(embedding));
        rows.map(move |row| 1.0 - row.dot(&embedding))
    }

    /// From each reference's distance to those of other specimens. There is a specimen per row.
    pub fn limit(&self, specimens: &[usize]) -> Option<f32> {
        const ROWS_AT_ONCE: usize = 256;
        let mut distances = Vec::new();
        for rows in self.0.axis_chunks_iter(Axis(0), ROWS_AT_ONCE) {
            for cosines in rows.dot(&self.0.t()).rows() {
                let own = specimens[distances.len()];
                let others = cosines.iter().zip(specimens).filter(|(_, of)| **of != own);
                let others = others.map(|(cosine, _)| 1.0 - cosine);
                distances.push(others.fold(f32::INFINITY, f32::min));
            }
        }
        calibration::limit(distances)
    }
}

/// A photo's embedding from its views': their mean, at unit length.
pub(crate) fn embedding(views: &[f32], channels: usize) -> Vec<f32> {
    let mut sum = vec![0.0; channels];
    for view in views.chunks(channels) {
        sum.iter_mut().zip(view).for_each(|(sum, x)| *sum += x);
    }
    let length = sum.iter().map(|x| x * x).sum::<f32>().sqrt();
    sum.iter().map(|x| x / length.max(1e-12)).collect()
}

/// Those of `indices` whose entries become references.
pub(crate) fn choose(entries: &[Entry], indices: Vec<usize>) -> Vec<usize> {
    sample(indices, |&index| entries[index].class, MOST)
}

/// Up to `most` items, in their order, drawn so that small classes keep all of theirs.
pub(crate) fn sample<T: Ord>(
    mut items: Vec<T>,
    class: impl Fn(&T) -> usize,
    most: usize,
) -> Vec<T> {
    items.shuffle(&mut Pcg64::seed_from_u64(0));
    let mut counts = Vec::new();
    let rank = |item: T| {
        counts.resize(counts.len().max(class(&item) + 1), 0);
        counts[class(&item)] += 1;
        (counts[class(&item)], item)
    };
    let mut ranked: Vec<(usize, T)> = items.into_iter().map(rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut kept: Vec<T> = ranked.into_iter().take(most).map(|each| each.1).collect();
    kept.sort();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(degrees: f32) -> Vec<f32> {
        vec![degrees.to_radians().cos(), degrees.to_radians().sin()]
    }

    #[test]
    fn a_specimens_own_photos_do_not_tighten_the_limit() {
        let references = References::new(&[0.0, 1.0, 61.0, 60.0].map(at));
        let limit = references.limit(&[7, 7, 8, 8]).unwrap();
        assert!((limit - 0.5).abs() < 1e-6, "{limit}");
        assert_eq!(references.limit(&[7; 4]), None);
        assert!((references.distance(&at(151.0)) - 1.0).abs() < 1e-6);
    }

    #[test]
    fn a_sample_spares_the_rare_class() {
        let kept = sample((0..1000).collect(), |&item| usize::from(item >= 997), 10);
        assert_eq!((kept.len(), &kept[7..]), (10, &[997, 998, 999][..]));
    }
}
