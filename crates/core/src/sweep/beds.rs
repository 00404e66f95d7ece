//! Joining the cells along a hole into beds.

use lithoscope_photos::drill::Span;

use super::{Cell, Ground};

/// A cell of core.
#[derive(Debug, Clone)]
pub struct Slice {
    pub span: Span,
    pub cell: Cell,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Bed {
    pub span: Span,
    /// Rock, or unfamiliar.
    pub ground: Ground,
    /// The mean probability of its class.
    pub confidence: Option<f32>,
}

impl Slice {
    fn is_core(&self) -> bool {
        matches!(self.cell.ground, Ground::Rock(_) | Ground::Unfamiliar)
    }

    /// The thickness that is expected to be of this ground.
    fn support(&self, ground: Ground) -> f64 {
        let probability = match ground {
            Ground::Rock(class) => self.cell.probabilities.get(class).copied().unwrap_or(0.0),
            other => f32::from(self.cell.ground == other),
        };
        f64::from(probability) * self.span.length()
    }
}

/// From one hole's slices, top down. No bed spans a gap or a blank, and only a stretch between
/// two of those can be thinner than `least`.
pub fn beds(slices: &[Slice], classes: usize, least: f64) -> Vec<Bed> {
    let grounds = Vec::from_iter((0..classes).map(Ground::Rock).chain([Ground::Unfamiliar]));
    let stretches = slices.chunk_by(|a, b| a.is_core() && b.is_core() && a.span.touches(&b.span));
    let stretches = stretches.filter(|stretch| stretch[0].is_core());
    stretches
        .flat_map(|it| divide(it, &grounds, least))
        .collect()
}

/// The division that is expected to name the most core rightly, by dynamic programming.
fn divide(slices: &[Slice], grounds: &[Ground], least: f64) -> Vec<Bed> {
    let bottom = slices[slices.len() - 1].span.to;
    let least = least.min(bottom - slices[0].span.from) - 1e-6;
    // For the slices above each index: the support of each ground, and the best division's score,
    // last bed's start, and last bed's ground.
    let mut supports = vec![vec![0.0; grounds.len()]];
    let mut best = vec![(0.0, 0, 0)];
    // For each ground, the best start among those that lie far enough up.
    let mut starts = vec![(f64::NEG_INFINITY, 0); grounds.len()];
    let mut next_start = 0;
    for (index, slice) in slices.iter().enumerate() {
        let sums = supports[index].iter().zip(grounds);
        supports.push(
            sums.map(|(sum, &ground)| sum + slice.support(ground))
                .collect(),
        );
        while next_start <= index && slice.span.to - slices[next_start].span.from >= least {
            for (start, support) in starts.iter_mut().zip(&supports[next_start]) {
                let score = best[next_start].0 - support;
                if score > start.0 {
                    *start = (score, next_start);
                }
            }
            next_start += 1;
        }
        let ending = |at: usize| (starts[at].0 + supports[index + 1][at], starts[at].1, at);
        let endings = (0..grounds.len()).map(ending);
        best.extend(endings.max_by(|a, b| a.0.total_cmp(&b.0)));
    }

    let (mut named, mut end) = (vec![0; slices.len()], slices.len());
    while end > 0 {
        let (_, start, ground) = best[end];
        named[start..end].fill(ground);
        end = start;
    }
    let mut start = 0;
    let bed = |run: &[usize]| {
        let (ground, end) = (grounds[run[0]], start + run.len());
        let mut span = slices[start].span;
        span.to = slices[end - 1].span.to;
        let support = supports[end][run[0]] - supports[start][run[0]];
        start = end;
        Bed {
            span,
            ground,
            confidence: (ground != Ground::Unfamiliar).then(|| (support / span.length()) as f32),
        }
    };
    named.chunk_by(|a, b| a == b).map(bed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter a metre: two classes, `?` for unfamiliar, `_` for blank, and a space for no photo.
    fn join(core: &str, least: f64) -> String {
        let slice = |(at, letter): (usize, char)| {
            let (ground, probabilities) = match letter {
                'a' => (Ground::Rock(0), vec![0.9, 0.1]),
                'b' => (Ground::Rock(1), vec![0.2, 0.8]),
                '?' => (Ground::Unfamiliar, Vec::new()),
                '_' => (Ground::Background, Vec::new()),
                _ => return None,
            };
            Some(Slice {
                span: Span::new(at as f64, at as f64 + 1.0),
                cell: Cell {
                    ground,
                    probabilities,
                },
            })
        };
        let slices = Vec::from_iter(core.char_indices().filter_map(slice));
        let mut drawn = " ".repeat(core.len());
        for Bed { span, ground, .. } in beds(&slices, 2, least) {
            let letter = match ground {
                Ground::Rock(class) => ["a", "b"][class],
                _ => "?",
            };
            let metres = span.from as usize..span.to as usize;
            drawn.replace_range(metres.clone(), &letter.repeat(metres.len()));
        }
        drawn
    }

    #[test]
    fn thin_beds_join_their_neighbours_and_gaps_stay_gaps() {
        assert_eq!(join("aaabaaabbb?bb", 0.0), "aaabaaabbb?bb");
        assert_eq!(join("aaabaaabbb?bb", 3.0), "aaaaaaabbbbbb");
        assert_eq!(join("aaa b aa_a???", 3.0), "aaa b aa ????");
    }
}
