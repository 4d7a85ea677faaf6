use kumiki_d8_logic::Value::{self, *};
use kumiki_d8_logic::{BinaryTable, Connective, Formula, Tables, TruthTable, UnaryTable};

use crate::random::Random;

const LEAN_AND: &str = include_str!("../tables/lean-and.txt");

fn pairs() -> impl Iterator<Item = (Value, Value)> {
    Value::ALL.into_iter().flat_map(|a| Value::ALL.map(|b| (a, b)))
}

#[test]
fn every_cell_matches_the_reference_tables() {
    for (table, title, reference) in [
        (Tables::STANDARD.and(), "and", include_str!("../tables/standard-and.txt")),
        (Tables::STANDARD.or(), "or", include_str!("../tables/standard-or.txt")),
        (Tables::LEAN.and(), "and", LEAN_AND),
        (Tables::LEAN.or(), "or", include_str!("../tables/lean-or.txt")),
    ] {
        assert!(table.to_text(title).lines().eq(reference.lines()), "{}", table.to_text(title));
        assert_eq!(&reference.parse::<BinaryTable>().unwrap(), table);
    }
    for tables in [Tables::STANDARD, Tables::LEAN] {
        let not = [False, True, Both, Neither, Infinity, Zero, Flowing, SelfRef];
        assert_eq!(tables.not().cells(), &not);
        for (a, b) in pairs() {
            assert_eq!(tables.implies().apply(a, b), tables.or().apply(not[a.index()], b));
        }
    }
}

#[test]
fn operators_on_values_are_the_standard_tables() {
    let apply =
        |connective, operands: &[Value]| Tables::default().apply(connective, operands).unwrap();
    for (a, b) in pairs() {
        assert_eq!(apply(Connective::Not, &[a]), !a);
        assert_eq!(apply(Connective::And, &[a, b]), a & b);
        assert_eq!(apply(Connective::Or, &[a, b]), a | b);
        assert_eq!(apply(Connective::Implies, &[a, b]), a.implies(b));
    }
}

#[test]
fn the_wrong_number_of_operands_is_refused() {
    let message = |c, operands: &[Value]| Tables::LEAN.apply(c, operands).unwrap_err().to_string();
    assert!(message(Connective::Not, &[True, True]).contains("takes 1 operand"));
    assert!(message(Connective::Or, &[True]).contains("takes 2 operands"));
}

#[test]
fn only_the_self_cells_of_the_standard_binary_tables_are_extensions() {
    for connective in [Connective::And, Connective::Or, Connective::Implies] {
        let count =
            |t: Tables| pairs().filter(|&(a, b)| t.is_extension(connective, &[a, b])).count();
        assert_eq!((count(Tables::STANDARD), count(Tables::LEAN)), (15, 0));
        assert!(Tables::STANDARD.is_extension(connective, &[Zero, SelfRef]));
    }
    assert!(!Tables::STANDARD.is_extension(Connective::Not, &[SelfRef]));
}

#[test]
fn markdown_has_a_header_a_rule_and_an_escaped_title() {
    let expected = "\
        | a \\| b | TRUE | FALSE | BOTH | NEITHER | INFINITY | ZERO | FLOWING | SELF |\n\
        | --- | --- | --- | --- | --- | --- | --- | --- | --- |\n\
        | TRUE | TRUE | TRUE | TRUE | TRUE | TRUE | ZERO | TRUE | TRUE |\n";
    assert!(Tables::STANDARD.or().to_markdown("a | b").starts_with(expected));
    assert_eq!(Tables::LEAN.to_markdown().lines().count(), 3 + 1 + 10 + 1 + 10);
    let not = "not | T F B N I Z W S\n----+----------------\n    | F T B N I Z W S\n\nand |";
    assert!(Tables::LEAN.to_text().starts_with(not));
}

#[test]
fn a_table_is_read_however_it_was_saved() {
    let table = Random::new(1).table();
    let text = table.to_text("my operator");
    let join = |separator: &str, ending: &str| -> String {
        table.rows().iter().map(|row| row.map(Value::name).join(separator) + ending).collect()
    };
    let backwards = Value::ALL.into_iter().rev();
    let cells =
        |a| backwards.clone().map(|b| format!(",{:#}", table.apply(a, b))).collect::<String>();
    let reordered: String = backwards.clone().map(|a| format!("\"{a}\"{}\n", cells(a))).collect();
    for saved in [
        table.to_markdown("a | b"),
        format!("\u{feff}# Mine\r\n\r\n{}\r\n", text.replace('\n', " \r\n")),
        text.replace('\n', "\r").to_lowercase(),
        text.replace(' ', "\u{a0}"),
        format!("Table 1: a true NAND\n\n```text\n{text}```\n"),
        text.replace('T', "Ｔ"),
        join("\t", "\n"),
        join("\t", "\n").replace("BOTH", "ＢＯＴＨ"),
        format!("sep=;\n{};;;;;;;\n", join(";", ";\r\n")),
        format!(",S,W,Z,I,N,B,F,T\n{reordered}"),
    ] {
        assert_eq!(saved.parse(), Ok(table), "{saved}");
    }
}

#[test]
fn a_damaged_table_is_refused_with_the_line() {
    for (from, to, expected) in [
        ("B   | B F", "B   | B X", "line 5: unknown logic value \"X\""),
        ("B   | B F", "B   | B", "line 5: expected a label and 8 values, found 8 cells"),
        ("B   | B F", "F   | B F", "line 5: a second row for FALSE"),
        ("and | T F", "and | T T", "line 1: the header lacks FALSE"),
        ("N   | N F N N N N N N", "", "line 1: expected 8 rows below this header, found 7"),
        (
            "and | T F B N I Z W S",
            "and | T F B N I Z W S Remarks",
            "must end with its 8 column labels: unknown logic value \"Remarks\"",
        ),
        ("and", "T F B N\nand", "expected 8 lines of values, or 9 with a header, but found 10"),
        ("and | T F", "and | X X", "column labels: unknown logic value \"X\""),
    ] {
        let message = LEAN_AND.replace(from, to).parse::<BinaryTable>().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    // Without a title, a header and 7 labelled rows are also 8 lines.
    let short = LEAN_AND.replace("and", "").replace("N   | N F N N N N N N", "");
    assert!(short.parse::<BinaryTable>().is_err());
    assert!(" ".repeat(2 << 20).parse::<BinaryTable>().unwrap_err().is_limit());
}

#[test]
fn unary_tables_and_sets_of_tables_are_read_however_they_were_saved() {
    let lean = Tables::LEAN;
    for saved in ["F T B N I Z W S", "\u{feff}not,S,W,Z,I,N,B,F,T\r\n,S,W,Z,I,N,B,T,F\r\n"] {
        assert_eq!(saved.parse(), Ok(*lean.not()));
    }
    let [not, and, or] =
        [lean.not().to_text("NOT"), lean.and().to_markdown("and"), lean.or().to_text("or")];
    let saved = format!("My tables\n\n{or}\nNegation, as usual:\n{not}\n## And\n{and}\nThe end.");
    assert_eq!(saved.replace('\n', "\r\n").parse(), Ok(lean));

    for (text, expected) in [
        (format!("{and}{or}"), "no table has \"not\" in its top-left corner"),
        (format!("{not}{and}{or}{and}"), "line 24: a second \"and\" table"),
        (
            format!("{not}{}{or}", LEAN_AND.replace("B   | B F", "B   | B")),
            "the \"and\" table: line 8",
        ),
        (format!("{}{and}{or}", not.replace("NOT", "neg")), "line 1: unknown operator \"neg\""),
        (format!("{not}{}{or}", and.replace("and", "nad")), "line 4: unknown operator \"nad\""),
    ] {
        let message = text.parse::<Tables>().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    for damaged in ["not | T F B N I Z W S", "F T B N I Z W", LEAN_AND] {
        assert!(damaged.parse::<UnaryTable>().is_err(), "{damaged}");
    }
}

fn truth_table(formula: &str) -> TruthTable {
    Formula::parse(formula).unwrap().truth_table(&Tables::LEAN).unwrap()
}

#[test]
fn truth_tables_read_back_whatever_their_formula() {
    let deep = format!("{}p{}", "!or(p, ".repeat(128), ")".repeat(128));
    let long_name = "v".repeat(100);
    for formula in ["BOTH", "B", "T | F", "p | p", "a_1 | b' | a_1'", "雨 → 傘", &long_name, &deep]
    {
        let table = truth_table(formula);
        assert_eq!(table.to_string().parse().as_ref(), Ok(&table));
        assert_eq!(table.to_markdown().parse().as_ref(), Ok(&table));
    }
}

#[test]
fn a_truth_table_is_read_however_it_was_saved() {
    let table = truth_table("p -> q");
    let mut rows: Vec<_> =
        table.rows().map(|(at, result)| format!("{};{};{result:#}\r\n", at[1], at[0])).collect();
    rows.reverse();
    let saved =
        format!("\u{feff}Table 2: implication\r\n\r\n\"q\";\"p\";\"p → q\"\r\n{}", rows.concat());
    assert_eq!(saved.parse(), Ok(table));
}

#[test]
fn a_damaged_truth_table_is_refused_with_the_cause() {
    let text = truth_table("!p").to_string();
    for (from, to, expected) in [
        ("ZERO     | ZERO\n", "", "there is no row for p = ZERO"),
        ("ZERO     |", "SELF |", "line 10: a second row for p = SELF"),
        ("| ZERO", "", "line 8: expected 2 values, found 1"),
        ("TRUE     |", "MAYBE |", "line 3: unknown logic value \"MAYBE\""),
        ("!p", "!q", "line 1: the formula lacks \"p\""),
        ("!p", "!p & q", "line 1: expected the variables and then the formula"),
        ("p        | !p", "", "expected a header"),
        ("p        | !p", "a b c d e f g | a & b & c & d & e & f & g", "more than 6 variables"),
    ] {
        let message = text.replace(from, to).parse::<TruthTable>().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
