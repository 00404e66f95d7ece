//! The training loss. It sees a few numbers a view, so it is plain scalar code.

/// One view's cross-entropy against a target that spreads `smoothing` evenly over all the classes.
/// Writes the loss's gradient with respect to the logits.
pub fn cross_entropy(logits: &[f32], label: usize, smoothing: f32, gradient: &mut [f32]) -> f32 {
    assert!(label < logits.len() && gradient.len() == logits.len());
    let largest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let total: f32 = logits.iter().map(|logit| (logit - largest).exp()).sum();
    let (log_total, share) = (total.ln(), smoothing / logits.len() as f32);
    let mut loss = 0.0;
    for (class, (logit, gradient)) in logits.iter().zip(gradient).enumerate() {
        let target = share + if class == label { 1.0 - smoothing } else { 0.0 };
        let log_probability = logit - largest - log_total;
        loss -= target * log_probability;
        *gradient = log_probability.exp() - target;
    }
    loss
}
