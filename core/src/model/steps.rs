//! From the indexes that a collection has to those that its model calls for, such that a query has
//! an index and a unique key stays unique at every moment in between.
//!
//! The server cannot rename an index, nor hold two that are alike. So an index that is in the way
//! of its successor is rebuilt: a stand-in is built, the old one goes, the new one is built under
//! its own name, and the stand-in goes.

use bson::{Document, doc};

use super::{Change, Collection, Deployed, Edit, PrimaryKey, lint::unshardable};
use crate::{
    finding::{Finding, finding},
    index::{Collation, Index, Kind},
    job::still_building,
    syntax::print_document,
    target::Version,
};

/// The field that sets a stand-in index apart. No document has it.
const STAND_IN: &str = "_keywise_stand_in";

/// The steps for one collection, and what to know about them.
#[derive(Default)]
pub(super) struct Steps {
    pub steps: Vec<Change>,
    pub findings: Vec<Finding>,
    /// The existing indexes that the steps take for built.
    pub relied_on: Vec<Index>,
}

impl Collection {
    pub(super) fn steps(&self, wanted: &[Index], deployed: &Deployed, version: Version) -> Steps {
        let mut plan = Plan {
            collection: &self.name,
            wanted,
            spare: deployed.indexes.iter().filter(|index| !index.is_id()).cloned().collect(),
            stand_ins: Vec::new(),
            rebuilds: Vec::new(),
            made: Steps::default(),
        };
        // Exact matches first, so that a near one never takes another's index.
        let differing: Vec<&Index> = wanted.iter().filter(|index| !plan.keep(index)).collect();
        let missing: Vec<&Index> =
            differing.into_iter().filter(|index| !plan.modify(index)).collect();
        for index in missing {
            plan.create(index);
        }
        plan.rebuild_all();

        let key =
            deployed.shard_key.as_ref().or(self.sharded_by.as_ref().filter(|_| deployed.can_shard));
        if let Some(key) = key {
            let refusals = wanted.iter().filter_map(|index| unshardable(index, key, version));
            plan.made.findings.extend(refusals);
        }
        match (&self.sharded_by, &deployed.shard_key) {
            (Some(ours), Some(live)) if ours.fields != live.fields => {
                plan.made.findings.push(shard_key_differs(ours, live));
            }
            (Some(ours), None) if deployed.can_shard => plan.shard(self, ours, deployed, version),
            _ => {}
        }
        plan.drop_spare(deployed, key);
        plan.made
    }
}

struct Plan<'a> {
    collection: &'a str,
    wanted: &'a [Index],
    /// The existing indexes that nothing in the model has claimed.
    spare: Vec<Index>,
    /// The steps that drop the stand-ins again.
    stand_ins: Vec<Change>,
    rebuilds: Vec<Rebuild>,
    made: Steps,
}

/// An index that can be built only once others have gone.
struct Rebuild {
    wanted: Index,
    in_the_way: Vec<Index>,
    cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    /// The server cannot hold the old index and the new one together.
    Clash,
    /// Another index has its name. The stand-in can then do the new one's work without a drop.
    NameTaken,
    /// It exists under another name.
    Rename,
}

impl Plan<'_> {
    fn step(&self, index: Index, edit: Edit, needs_drop: bool) -> Change {
        Change { needs_drop, ..Change::new(self.collection, index, edit) }
    }

    fn push(&mut self, index: Index, edit: Edit, needs_drop: bool) {
        self.made.steps.push(self.step(index, edit, needs_drop));
    }

    fn claim(&mut self, fits: impl Fn(&Index) -> bool) -> Option<Index> {
        self.spare.iter().position(fits).map(|position| self.spare.remove(position))
    }

    /// Asking for an index that is being built waits for that build, and fails if it does.
    fn wait_for(&mut self, live: &Index) {
        if live.is_building {
            self.made.findings.push(still_building(live).with_hint("apply waits for its build"));
            self.push(live.clone(), Edit::Create, false);
        } else {
            self.made.relied_on.push(live.clone());
        }
    }

    fn keep(&mut self, wanted: &Index) -> bool {
        let Some(live) = self.claim(|live| live.is_same(wanted)) else { return false };
        self.wait_for(&live);
        self.check_name(wanted, live);
        true
    }

    /// `collMod` sets a TTL, hides, and makes unique. It takes neither a TTL nor `unique` away.
    fn modify(&mut self, wanted: &Index) -> bool {
        let can_become = |live: &Index| {
            live.holds_same(wanted)
                && live.options.unique <= wanted.options.unique
                && live.ttl().is_some() <= wanted.ttl().is_some()
        };
        let alike =
            self.claim(|live| can_become(live) && live.options.unique == wanted.options.unique);
        let Some(live) = alike.or_else(|| self.claim(can_become)) else { return false };
        self.wait_for(&live);
        let mut settings = Document::new();
        if live.ttl() != wanted.ttl() {
            settings.insert("expireAfterSeconds", wanted.ttl());
        }
        if live.options.hidden != wanted.options.hidden {
            settings.insert("hidden", wanted.options.hidden);
        }
        if !settings.is_empty() {
            self.push(live.clone(), Edit::Set(settings), false);
        }
        if live.options.unique != wanted.options.unique {
            self.push(live.clone(), Edit::MakeUnique, false);
        }
        self.check_name(wanted, live);
        true
    }

    /// A model that states no name takes any that a person chose, unless another index needs it.
    fn check_name(&mut self, wanted: &Index, live: Index) {
        let copy_number =
            live.name.strip_prefix(&wanted.name).and_then(|rest| rest.strip_prefix('_'));
        let is_numbered_copy = copy_number.is_some_and(|number| number.parse::<u32>().is_ok());
        let is_needed = self.wanted.iter().any(|other| other.name == live.name);
        let will_do = wanted.has_default_name() && !is_numbered_copy && !is_needed;
        if live.name == wanted.name || will_do {
            return;
        }
        let (name, live_name) = (&wanted.name, &live.name);
        self.made.findings.push(
            finding!(
                Info,
                IndexKept,
                "{name} exists under the name {live_name}, and the server cannot rename an index"
            )
            .with_hint("use that name in the model and in hints, or allow drops to rebuild it")
            .on_index(live_name),
        );
        self.rebuilds.push(Rebuild {
            wanted: wanted.clone(),
            in_the_way: vec![live],
            cause: Cause::Rename,
        });
    }

    fn create(&mut self, wanted: &Index) {
        let clashes = |live: &Index| {
            (live.is_text() && wanted.is_text())
                || (live.holds_same(wanted) && live.options.unique == wanted.options.unique)
        };
        let in_the_way = Vec::from_iter(self.claim(clashes));
        let leaving = self.rebuilds.iter().flat_map(|rebuild| &rebuild.in_the_way);
        let is_name_taken = self.spare.iter().chain(leaving).any(|live| live.name == wanted.name);
        let cause = match (in_the_way.is_empty(), is_name_taken) {
            (true, false) => return self.push(wanted.clone(), Edit::Create, false),
            (true, true) => Cause::NameTaken,
            (false, _) => Cause::Clash,
        };
        self.rebuilds.push(Rebuild { wanted: wanted.clone(), in_the_way, cause });
    }

    /// One stage at a time for all of them, so that two indexes can even swap their names.
    fn rebuild_all(&mut self) {
        let mut rebuilds = std::mem::take(&mut self.rebuilds);
        for rebuild in &mut rebuilds {
            let name_holder = self.claim(|live| live.name == rebuild.wanted.name);
            rebuild.in_the_way.extend(name_holder);
            self.stand_in_for(rebuild);
        }
        for rebuild in &rebuilds {
            for old in &rebuild.in_the_way {
                self.made.steps.push(rebuild.own(self.step(old.clone(), Edit::Drop, true)));
            }
        }
        for rebuild in &rebuilds {
            self.made.steps.push(rebuild.own(self.step(
                rebuild.wanted.clone(),
                Edit::Create,
                true,
            )));
        }
    }

    fn stand_in_for(&mut self, rebuild: &Rebuild) {
        let wanted = &rebuild.wanted;
        if !wanted.is_plain() || wanted.fields.len() >= Index::MAX_FIELDS {
            let old = rebuild.in_the_way.first().unwrap_or(wanted).name();
            self.made.findings.push(
                finding!(
                    Warning,
                    IndexGap,
                    "the server cannot hold {old} beside its replacement, so its queries have no index until that is built"
                )
                .with_hint("allow drops at a quiet time")
                .on_index(old),
            );
            return;
        }
        let fields = [&wanted.fields[..], &[(STAND_IN.to_owned(), Kind::Ascending)]].concat();
        let mut stand_in = Index { options: wanted.options.clone(), ..Index::on(fields) };
        stand_in.options.ttl = None;
        // The server would refuse a second stand-in that differs only in being hidden.
        let will_do = |live: &Index| {
            live.holds_same(&stand_in) && live.options.unique == stand_in.options.unique
        };
        if let Some(left_over) = self.claim(will_do) {
            self.wait_for(&left_over);
            if left_over.options.hidden && !wanted.options.hidden {
                self.push(left_over.clone(), Edit::Set(doc! { "hidden": false }), false);
            }
            stand_in = left_over;
        } else {
            let others = self.stand_ins.iter().map(Change::index);
            stand_in = stand_in.named_apart(self.spare.iter().chain(others));
            let needs_drop = rebuild.cause != Cause::NameTaken;
            let build = rebuild.own(self.step(stand_in.clone(), Edit::Create, needs_drop));
            self.made.steps.push(Change { stands_in_for: Some(wanted.clone()), ..build });
        }
        self.stand_ins.push(rebuild.own(self.step(stand_in, Edit::Drop, true)));
    }

    fn shard(&mut self, model: &Collection, key: &Index, deployed: &Deployed, version: Version) {
        let mut options =
            doc! { "unique": model.primary_key.as_ref().is_some_and(PrimaryKey::shards_unique) };
        if deployed.collation().is_some() {
            options.insert("collation", Collation::simple().into_document());
        }
        // A unique index that is not in the model may stand in the way.
        let is_in_the_way = |index: &Index| unshardable(index, key, version).is_some();
        while let Some(index) = self.claim(is_in_the_way) {
            self.push(index, Edit::Drop, true);
        }
        let must_come_first = |step: &Change| {
            step.needs_drop
                && !step.only_renames
                && (step.index.supports(key) || is_in_the_way(&step.index))
        };
        let needs_drop = self.made.steps.iter().any(must_come_first);
        self.push(key.clone(), Edit::Shard(options), needs_drop);
    }

    fn drop_spare(&mut self, deployed: &Deployed, shard_key: Option<&Index>) {
        let unsupported = shard_key
            .filter(|key| !key.is_id() && !self.wanted.iter().any(|index| index.supports(key)));
        for index in std::mem::take(&mut self.spare) {
            if unsupported.is_some_and(|key| index.supports(key)) {
                let name = index.name();
                let kept = finding!(
                    Info,
                    IndexKept,
                    "{name} is not in the model, but the shard key needs it"
                );
                self.made.findings.push(kept.on_index(name));
            } else if !deployed.is_automatic(&index) {
                self.push(index, Edit::Drop, true);
            }
        }
        self.made.steps.append(&mut self.stand_ins);
    }
}

impl Rebuild {
    fn own(&self, step: Change) -> Change {
        Change { only_renames: self.cause == Cause::Rename && self.in_the_way.len() == 1, ..step }
    }
}

fn shard_key_differs(wanted: &Index, live: &Index) -> Finding {
    let [wanted_key, live_key] = [wanted, live].map(|key| print_document(&key.key()));
    let is_refinement = wanted.fields.starts_with(&live.fields);
    let command = if is_refinement { "refineCollectionShardKey" } else { "reshardCollection" };
    finding!(Error, ShardKeyDiffers, "it is sharded by {live_key}, and the model says {wanted_key}")
        .with_hint(format!("change the model, or run {command} yourself"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    /// Each step as its action and index, with a `!` if it needs a drop.
    fn steps(declared: &str, live: &[Document]) -> Vec<String> {
        let model =
            Model::parse(&format!("version = 1\ncollections.c.indexes = [{declared}]")).unwrap();
        let indexes = live.iter().map(|spec| Index::try_from(spec.clone()).unwrap()).collect();
        let collection = &model.collections()[0];
        let deployed = Deployed { indexes, ..Deployed::default() };
        let made = collection.steps(&collection.indexes(), &deployed, Version::default());
        let describe = |step: &Change| {
            let name = step.index.name.replace("__keywise_stand_in_1", "+");
            format!("{} {name}{}", step.action().as_str(), if step.needs_drop { "!" } else { "" })
        };
        made.steps.iter().map(describe).collect()
    }

    #[test]
    fn an_index_whose_name_is_taken_ends_with_that_name() {
        assert_eq!(
            steps(r#"{ fields = ["a"], sparse = true }"#, &[doc! { "a": 1 }]),
            ["create a_1+", "drop a_1!", "create a_1!", "drop a_1+!"]
        );
    }

    #[test]
    fn a_name_that_a_person_chose_stays_unless_the_model_states_one() {
        let named = |name| [doc! { "key": { "a": 1 }, "name": name }];
        assert!(steps(r#"{ fields = ["a"] }"#, &named("mine")).is_empty());
        assert_eq!(
            steps(r#"{ fields = ["a"] }"#, &named("a_1_2"))[1..3],
            ["drop a_1_2!", "create a_1!"]
        );
        let stated = steps(r#"{ fields = ["a"], name = "x" }"#, &named("mine"));
        assert_eq!(stated[1..3], ["drop mine!", "create x!"]);
    }

    #[test]
    fn two_indexes_can_swap_names() {
        let live =
            [doc! { "key": { "a": 1 }, "name": "y" }, doc! { "key": { "b": 1 }, "name": "x" }];
        let made =
            steps(r#"{ fields = ["a"], name = "x" }, { fields = ["b"], name = "y" }"#, &live);
        assert_eq!(made[2..6], ["drop y!", "drop x!", "create x!", "create y!"]);
    }

    #[test]
    fn an_unfinished_index_is_waited_for_before_any_drop() {
        let building = doc! { "spec": { "key": { "a": 1, "b": 1 } }, "buildUUID": "x" };
        assert_eq!(
            steps(r#"{ fields = ["a", "b"] }"#, &[doc! { "a": 1 }, building]),
            ["create a_1_b_1", "drop a_1!"]
        );
    }
}
