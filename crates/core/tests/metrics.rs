//! Our metrics against scikit-learn's, as recorded by `recorded/record_metrics.py`.

use lithoscope_core::metrics::{Answer, Metrics, Roc};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Case {
    truth: Vec<usize>,
    sixteenths: Vec<Vec<f32>>,
    metrics: Value,
}

impl Case {
    fn classes(&self) -> Vec<String> {
        (0..self.sixteenths[0].len())
            .map(|class| class.to_string())
            .collect()
    }

    /// Each photo is its own specimen, which makes our interval Wilson's.
    fn answers(&self) -> Vec<Answer> {
        let answer = |photo: usize| Answer {
            truth: self.truth[photo],
            specimen: photo,
            probabilities: self.sixteenths[photo]
                .iter()
                .map(|share| share / 16.0)
                .collect(),
        };
        (0..self.truth.len()).map(answer).collect()
    }
}

fn cases() -> indexmap::IndexMap<String, Case> {
    serde_json::from_str(include_str!("recorded/metrics.json")).unwrap()
}

fn assert_close(ours: &Value, theirs: &Value, path: &str) {
    match (ours, theirs) {
        (Value::Number(a), Value::Number(b)) => {
            assert!(
                (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-12,
                "{path}: {a} and {b}"
            );
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).for_each(|(a, b)| assert_close(a, b, path));
        }
        (Value::Object(a), Value::Object(b)) if a.len() == b.len() => {
            a.iter()
                .for_each(|(key, a)| assert_close(a, &b[key], &format!("{path}: {key}")));
        }
        _ => assert_eq!(ours, theirs, "{path}"),
    }
}

#[test]
fn metrics_equal_scikit_learns() {
    for (name, case) in cases() {
        let ours = Metrics::new(&case.classes(), &case.answers()).unwrap();
        assert_close(&serde_json::to_value(ours).unwrap(), &case.metrics, &name);
    }
}

#[test]
fn the_macro_curve_encloses_the_macro_auc() {
    for (name, case) in cases() {
        let curve = Roc::new(case.classes().len(), &case.answers()).macro_average(2000);
        match (curve, case.metrics["macro_auc"].as_f64()) {
            (Some(curve), Some(auc)) => assert!((curve.area() - auc).abs() < 1e-3, "{name}"),
            (curve, auc) => assert!(curve.is_none() && auc.is_none(), "{name}"),
        }
    }
}
