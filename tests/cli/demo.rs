use crate::support::{Desk, assert_contains, trained};

#[test]
fn it_needs_no_download_and_says_that_it_is_synthetic() {
    let desk = Desk::new();
    let printed = desk.run("demo --epochs 1").stdout;
    assert_contains(&printed, "synthetic thin sections");
    for page in ["Report:", "Heatmaps:"] {
        let path = printed
            .lines()
            .find_map(|line| line.strip_prefix(page))
            .unwrap();
        assert_contains(&desk.text(path.trim()), "<b>Synthetic.</b>");
        assert_contains(&desk.text(path.trim()), "patches mark the quarters");
    }
}

#[test]
fn it_does_not_replace_a_real_run() {
    trained().fails("demo -o .", "a run on other photos");
}
