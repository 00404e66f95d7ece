//! The complexity table.

use lithoscope_core::{Architecture, NetworkSize};

use crate::sheet::{Sheet, Value};

/// `name` is what the table shows of an architecture; its file has the name that flags take.
pub fn sheet(networks: &[NetworkSize], name: fn(Architecture) -> &'static str) -> Sheet {
    let row = |network: &NetworkSize| {
        let complexity = network.complexity;
        let count = |count| Value::Count(Some(count));
        let millions = |count: usize| Value::Number(Some(count as f64 / 1e6), 2);
        vec![
            Value::Text(network.arch.to_string()).saved("arch"),
            Value::Text(name(network.arch).to_owned()).shown("Network"),
            count(network.size as usize).both("size", "View (px)"),
            count(complexity.parameters).saved("parameters"),
            millions(complexity.parameters).shown("Parameters (M)"),
            count(complexity.multiply_adds).saved("multiply_adds"),
            Value::Number(Some(complexity.multiply_adds as f64 / 1e9), 3).shown("Mult-adds (G)"),
            millions(complexity.input_bytes).saved("input_mb"),
            millions(complexity.forward_backward_bytes)
                .both("forward_backward_mb", "Forward/backward (MB)"),
            millions(complexity.parameter_bytes).both("parameter_mb", "Parameters (MB)"),
            millions(network.total_bytes).both("total_mb", "Total (MB)"),
        ]
    };
    networks.iter().map(row).collect()
}
