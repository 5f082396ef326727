//! Laws that hold for every value, tried on seeded random ones.

use keywise::{
    IdKind,
    bson::{Binary, Bson, DateTime, Timestamp, doc, oid::ObjectId},
    compare, parse, print,
};
use proptest::{prelude::*, test_runner::RngSeed};

fn value() -> impl Strategy<Value = Bson> {
    let leaf = prop_oneof![
        prop::sample::select(vec![Bson::Null, Bson::MinKey, Bson::MaxKey, f64::NAN.into()]),
        any::<bool>().prop_map(Bson::from),
        (-3..3).prop_map(Bson::Int32),
        any::<i64>().prop_map(Bson::from),
        any::<f64>().prop_map(Bson::from),
        "-?[0-9]{1,20}E-?[0-9]{1,2}".prop_map(|n| Bson::Decimal128(n.parse().unwrap())),
        any::<String>().prop_map(Bson::from),
        any::<[u8; 12]>().prop_map(|bytes| ObjectId::from_bytes(bytes).into()),
        (-1i64 << 50..1 << 50).prop_map(|millis| DateTime::from_millis(millis).into()),
        any::<(u32, u32)>().prop_map(|(time, increment)| Timestamp { time, increment }.into()),
        (0..2u8, any::<Vec<u8>>())
            .prop_map(|(kind, bytes)| Binary { subtype: kind.into(), bytes }.into()),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Bson::Array),
            prop::collection::vec(("[a-c0-2. ]{0,2}", inner), 0..4)
                .prop_map(|fields| Bson::Document(fields.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn parsing_undoes_printing(value in value()) {
        let read = parse(&print(&value)).unwrap();
        prop_assert_eq!(doc! { "v": read }.to_vec().unwrap(), doc! { "v": value }.to_vec().unwrap());
    }

    #[test]
    fn the_order_is_total(mut values in prop::collection::vec(value(), 2..8)) {
        values.sort_by(compare);
        for (at, a) in values.iter().enumerate() {
            for b in &values[at..] {
                prop_assert!(compare(a, b).is_le() && compare(b, a).is_ge());
            }
        }
    }

    #[test]
    fn a_key_is_in_the_one_part_that_part_of_names(key in value(), count in 1..40u64) {
        prop_assume!(key.as_array().is_none());
        let parts = keywise::hash_parts("k", count).plan().unwrap();
        let holders = (0..count).filter(|at| parts[*at as usize].contains(&doc! { "k": &key }).unwrap());
        prop_assert_eq!(Vec::from_iter(holders), [keywise::part_of(&key, count).unwrap()]);
    }

    #[test]
    fn ids_sort_by_their_time(a in 0..1i64 << 32, b in 0..1i64 << 32) {
        for kind in [IdKind::ObjectId, IdKind::Uuid7, IdKind::Uuid7Text, IdKind::Ulid, IdKind::UlidBinary] {
            let id = |seconds: i64| keywise::min_id(DateTime::from_millis(seconds * 1000), kind).unwrap();
            prop_assert_eq!(compare(&id(a), &id(b)), a.cmp(&b));
            prop_assert_eq!(keywise::id_time(&id(a)).unwrap().timestamp_millis(), a * 1000);
        }
    }
}
