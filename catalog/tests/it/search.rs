use kumiki_catalog::ListRequest;
use serde_json::json;

use crate::support::{names, with_specs};

#[test]
fn queries_find_what_they_should() {
    let described = [
        ("getHTTPStatusCodes", "Checks whether a site is up."),
        ("repo.search", "Searching the repositories of GitHub."),
        ("forecast", "Tomorrow's temperature at a café."),
        ("tenki", "東京都の天気予報を取得します。データベースは使いません。"),
        ("huilv", "查询美元汇率"),
        ("nalssi", "오늘의 날씨를 알려줍니다"),
        ("is_on", "Tells the state of a lamp."),
    ];
    let schema = json!({"properties": {"rows": {"items": {"properties": {
        "postal_code": {"description": "Of the recipient.", "enum": ["express"]}}}}}});
    let specs =
        described.map(|(name, description)| json!({"name": name, "description": description}));
    let specs = specs.into_iter().chain([json!({"name": "ship", "inputSchema": schema})]);
    let catalog = with_specs(specs).build().unwrap();

    let cases = [
        ("http", "getHTTPStatusCodes"),
        ("searched a repository", "repo.search"),
        ("github", "repo.search"),
        ("ＧｉｔＨｕｂ", "repo.search"),
        ("CAFE", "forecast"),
        ("temp", "forecast"),
        ("明日の天気は？", "tenki"),
        ("京", "tenki"),
        ("ﾃﾞｰﾀﾍﾞｰｽ", "tenki"),
        ("汇率是多少", "huilv"),
        ("날씨", "nalssi"),
        ("is on", "is_on"),
        ("postal", "ship"),
        ("what is the recipient", "ship"),
        ("express", "ship"),
        ("forcast", "forecast"),
        ("temperatrue", "forecast"),
        ("recipeint", "ship"),
        ("searchign", "repo.search"),
    ];
    for (query, expected) in cases {
        assert_eq!(names(&catalog, ListRequest::new().query(query)), [expected], "{query}");
    }
    for query in ["zebra", "?!", "properties", "the"] {
        assert_eq!(catalog.list(&ListRequest::new().query(query)).unwrap().total, 0, "{query}");
    }
}

#[test]
fn exact_names_come_first_then_names_descriptions_and_parameters() {
    let specs = [
        json!({"name": "a", "description": "other", "inputSchema": {"title": "mail"}}),
        json!({"name": "c", "description": "mail", "inputSchema": {"title": "other"}}),
        json!({"name": "b", "description": "mail", "inputSchema": {"title": "other"}}),
        json!({"name": "mails", "description": "mail", "inputSchema": {"title": "mail"}}),
        json!({"name": "mail", "description": "other", "inputSchema": {"title": "other"}}),
    ];
    let catalog = with_specs(specs).build().unwrap();
    assert_eq!(names(&catalog, ListRequest::new().query("mail")), ["mail", "mails", "b", "c", "a"]);
    assert_eq!(
        names(&catalog, ListRequest::new().query("mailing")),
        ["mails", "mail", "b", "c", "a"]
    );
}

#[test]
fn an_empty_catalog_can_be_searched() {
    assert!(names(&with_specs([]).build().unwrap(), ListRequest::new().query("any")).is_empty());
}
