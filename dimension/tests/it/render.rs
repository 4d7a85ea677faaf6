use kumiki_dimension::{Checker, Style};

#[test]
fn the_readme_shows_what_is_drawn() {
    let variables =
        [("p", "Pa"), ("p_0", "Pa"), ("rho", "kg/m^3"), ("v", "m/s"), ("g", "m/s^2"), ("h", "m")];
    let report =
        Checker::new(variables).unwrap().check(r"p + \frac12 \rho v^2 + g h = p_0").unwrap();
    let drawn = report.render(Style::Plain);
    assert!(
        include_str!("../../README.md").contains(&format!("```text\n{drawn}\n```")),
        "\n{drawn}"
    );
    assert!(report.render(Style::Color).contains('\x1b'));
}

#[test]
fn an_error_is_drawn_under_wide_characters() {
    let error = Checker::new([("F", "N"), ("m", "kg")]).unwrap().check("Ｆ ＝ Ｍ").unwrap_err();
    let expected = "\
error: `Ｍ` is neither declared nor listed as unknown
  |
1 | Ｆ ＝ Ｍ
  |       ^^
  |
  = help: did you mean `m`?";
    assert_eq!(error.render(Style::Plain), expected);
}

#[test]
fn a_finding_in_a_document_is_drawn_on_its_line() {
    let text = "First the distance.\n\nIt is d = 5 km = 5 m in all.\nThat is far.";
    let report = Checker::builder().build().unwrap().check_document(text).unwrap();
    assert_eq!(
        report.render(Style::Plain),
        "\
error: the values in this equation differ
  |
3 | It is d = 5 km = 5 m in all.
  |           ----   ^^^
  |
  = note: `5 m` is 0.001 times `5 km`; its number should be 5000; the likely cause is a wrong prefix

chains: 1 found, 1 checked, 0 defining a symbol, 0 skipped
values: differ
verdict: consistent"
    );
}

#[test]
fn control_characters_of_the_text_never_reach_the_terminal() {
    let checker = Checker::new([("x", "m")]).unwrap();
    let drawn = checker.check("x = \u{9b}2J \x1b[2J").unwrap_err().render(Style::Plain);
    assert!(drawn.contains("2J") && !drawn.contains(['\u{9b}', '\x1b']), "{drawn:?}");
}
