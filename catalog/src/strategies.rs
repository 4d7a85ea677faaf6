//! [proptest](mod@proptest) strategies for specs and their inputs.
//!
//! ```
//! use kumiki_catalog::{Catalog, strategies};
//! use proptest::prelude::*;
//!
//! proptest!(|(specs in strategies::specs(0..5))| {
//!     let embed = |builder: kumiki_catalog::CatalogBuilder, spec: &kumiki_catalog::Spec| {
//!         builder.spec(spec.name(), spec.to_string())
//!     };
//!     let catalog = specs.iter().fold(Catalog::builder(), embed).build()?;
//!     prop_assert_eq!(catalog.report().entries, specs.len());
//! });
//! ```

use proptest::collection::{SizeRange, btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::{option, strategy::Union};
use serde_json::{Map, Value, json};

use crate::spec::Spec;

/// The `handler` of every spec made here, so that one registration runs them all.
pub const HANDLER: &str = "generated_v1";

/// Valid specs, with and without each optional member.
pub fn spec() -> impl Strategy<Value = Spec> {
    (name(), members(), option::of(object(field()))).prop_map(|(name, members, inputs)| {
        assemble(name, members, inputs.map(|inputs| inputs.schema))
    })
}

/// Valid specs whose names all differ.
pub fn specs(count: impl Into<SizeRange>) -> impl Strategy<Value = Vec<Spec>> {
    btree_map(name(), (members(), option::of(object(field()))), count).prop_map(|specs| {
        let specs = specs.into_iter();
        specs
            .map(|(name, (members, inputs))| {
                assemble(name, members, inputs.map(|inputs| inputs.schema))
            })
            .collect()
    })
}

/// A spec, and inputs that its schema accepts.
pub fn spec_with_valid_inputs() -> impl Strategy<Value = (Spec, Value)> {
    (name(), members(), object(field())).prop_map(|(name, members, inputs)| {
        (assemble(name, members, Some(inputs.schema)), inputs.valid)
    })
}

/// A spec, and inputs that break its schema in one place.
pub fn spec_with_invalid_inputs() -> impl Strategy<Value = (Spec, Value)> {
    (name(), members(), object(field())).prop_map(|(name, members, inputs)| {
        (assemble(name, members, Some(inputs.schema)), inputs.invalid)
    })
}

fn name() -> impl Strategy<Value = String> {
    const WORDS: &[&str] = &["get", "list", "User", "file", "HTTP", "sum", "v2", "天気", "café"];
    (select(WORDS), select(&["_", "-", ".", ""][..]), select(WORDS), 0..10_000u32)
        .prop_map(|(first, gap, second, number)| format!("{first}{gap}{second}{number}"))
}

fn members() -> impl Strategy<Value = Map<String, Value>> {
    let domain = option::of(select(&["logic", "physics", "files"][..]));
    (any::<String>(), domain, option::of(any::<i64>()), option::of(any::<String>())).prop_map(
        |(description, domain, step, scope)| {
            let members = [
                ("description", json!(description)),
                ("domain", json!(domain)),
                ("step", json!(step)),
                ("honestScope", json!(scope)),
            ];
            let present = members.into_iter().filter(|(_, value)| !value.is_null());
            present.map(|(key, value)| (key.to_owned(), value)).collect()
        },
    )
}

fn assemble(name: String, mut members: Map<String, Value>, schema: Option<Value>) -> Spec {
    members.extend([("name".into(), name.into()), ("handler".into(), HANDLER.into())]);
    members.extend(schema.map(|schema| ("inputSchema".into(), schema)));
    Value::Object(members).to_string().parse().expect("the members are those of a valid spec")
}

/// A schema, with a value that it accepts and one that it rejects.
#[derive(Clone, Debug)]
struct Field {
    schema: Value,
    valid: Value,
    invalid: Value,
}

fn field() -> impl Strategy<Value = Field> {
    let field = |schema, valid, invalid| Field { schema, valid, invalid };
    let scalar = Union::new([
        any::<bool>()
            .prop_map(move |flag| field(json!({"type": "boolean"}), json!(flag), json!("yes")))
            .boxed(),
        any::<String>()
            .prop_map(move |text| field(json!({"type": "string"}), json!(text), json!(0)))
            .boxed(),
        (any::<i32>(), 0..100i64)
            .prop_map(move |(least, above)| {
                let least = i64::from(least);
                field(
                    json!({"type": "integer", "minimum": least}),
                    json!(least + above),
                    json!(least - 1),
                )
            })
            .boxed(),
        vec("[a-z]{1,6}", 1..4)
            .prop_map(move |mut choices| {
                choices.sort();
                choices.dedup();
                field(json!({"enum": choices}), json!(choices[0]), json!("NONE"))
            })
            .boxed(),
    ]);
    scalar.prop_recursive(2, 8, 3, move |inner| {
        let array = inner.clone().prop_map(move |item| {
            field(
                json!({"type": "array", "items": item.schema}),
                json!([item.valid]),
                json!([item.valid, item.invalid]),
            )
        });
        prop_oneof![array, object(inner)]
    })
}

fn object(field: impl Strategy<Value = Field>) -> impl Strategy<Value = Field> {
    let fields = btree_map("[a-z][a-z_]{0,7}", (field, any::<bool>()), 1..4);
    (fields, any::<prop::sample::Index>()).prop_map(|(fields, spoilt)| {
        let spoilt = spoilt.index(fields.len());
        let (mut properties, mut valid, mut invalid) = (Map::new(), Map::new(), Map::new());
        let mut required = Vec::new();
        for (position, (key, (field, is_required))) in fields.into_iter().enumerate() {
            invalid.insert(
                key.clone(),
                if position == spoilt { field.invalid } else { field.valid.clone() },
            );
            valid.insert(key.clone(), field.valid);
            required.extend(is_required.then(|| key.clone()));
            properties.insert(key, field.schema);
        }
        let schema = json!({"type": "object", "properties": properties, "required": required});
        Field { schema, valid: valid.into(), invalid: invalid.into() }
    })
}
