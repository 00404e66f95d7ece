//! Which unlabelled photos a model would learn most from.

use crate::Response;

/// Indices into `responses`, best first: photos that it cannot decide on, and that are unlike both
/// its training photos and those earlier in the list.
pub fn worth_labelling(responses: &[Response]) -> Vec<usize> {
    let doubt = |response: &Response| {
        let mut ranked = response.probabilities.clone();
        ranked.sort_by(|a, b| b.total_cmp(a));
        1.0 - ranked[0] + ranked.get(1).unwrap_or(&0.0)
    };
    // With each one's doubt and distance. An unfamiliar photo is as often no rock as a new one.
    let start = |(index, it): (usize, &Response)| {
        let weight = if it.unfamiliar { 0.25 } else { 1.0 };
        (index, weight * doubt(it), it.distance.min(1.0))
    };
    let mut waiting = Vec::from_iter(responses.iter().enumerate().map(start));
    let mut order = Vec::new();
    let worth = |(_, doubt, distance): &(usize, f32, f32)| doubt * distance;
    loop {
        waiting.sort_by(|a, b| worth(a).total_cmp(&worth(b)));
        let Some((chosen, ..)) = waiting.pop() else {
            return order;
        };
        order.push(chosen);
        for (index, _, distance) in &mut waiting {
            let pairs = (responses[*index].embedding.iter()).zip(&responses[chosen].embedding);
            *distance = distance.min(1.0 - pairs.map(|(a, b)| a * b).sum::<f32>());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubt_comes_first_and_a_copy_of_a_chosen_photo_last() {
        let photo = |(odds, embedding): (f32, [f32; 2])| {
            Response::new(vec![odds, 0.0], 2, embedding.to_vec(), 0.5, None).unwrap()
        };
        let photos = [(0.2, [1.0, 0.0]), (3.0, [0.0, 1.0]), (0.1, [1.0, 0.0])];
        assert_eq!(worth_labelling(&photos.map(photo)), [2, 1, 0]);
    }
}
