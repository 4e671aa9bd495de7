//! Walks a decoded object beside its schema.

use std::hash::{Hash, Hasher};

use kubestage_syntax::{Data, Value};
use rustc_hash::{FxHashMap, FxHasher};

use super::decode::Decoder;
use super::fault::{FAULTS_PER_OBJECT, Fault, Place, alternatives, join_missing};
use super::{Child, Identity, Length, Schema, Type, cel, checks, scalar};
use crate::{Gvk, Release, Scope, Sending};

/// The circumstances in which an object is created.
#[derive(Clone, Copy, Hash)]
pub struct Request<'a> {
    pub gvk: &'a Gvk,
    pub scope: Option<Scope>,
    pub sending: Sending,
    pub release: Release,
}

pub(super) struct Validator<'a> {
    pub request: &'a Request<'a>,
    pub faults: Vec<Fault>,
    /// Something that we cannot see could have been a fault.
    pub is_unsure: bool,
    /// In a part that the server decodes and then sets aside.
    only_types: bool,
    /// The steps that are left for this object.
    pub fuel: cel::Fuel,
}

/// Why the API server would refuse `object`. An encrypted object and a patch have no faults, since neither is sent.
pub fn validate(object: &Value, schema: &Schema, request: &Request) -> Vec<Fault> {
    if object.get("sops").is_some_and(|sops| sops.get("mac").is_some()) {
        return Vec::new();
    }
    let mut decoder = Decoder::new(request);
    let decoded = decoder.decode(&Place::root(object), schema);
    if decoder.is_patch {
        return Vec::new();
    }
    let mut validator = Validator::new(request);
    validator.value(&Place::root(decoded.as_ref().unwrap_or(object)), schema);
    // A misspelt key explains why the field that was meant is missing.
    let explained: Vec<String> = decoder.faults.iter().filter(|it| !it.is_dropped).filter_map(missing_field).collect();
    let mut faults = decoder.faults;
    for fault in validator.faults.into_iter().filter(|it| !explained.contains(&it.message)) {
        if faults.iter().all(|it| (it.span, &it.message) != (fault.span, &fault.message)) {
            faults.push(fault);
        }
    }
    faults.truncate(FAULTS_PER_OBJECT);
    join_missing(faults)
}

/// The message that the absence of the field which `fault` misspells would have.
fn missing_field(fault: &Fault) -> Option<String> {
    let misspelling = fault.misspelling.as_ref()?;
    let (parent, _) = fault.message.split_once(&format!("{}` ", misspelling.written))?;
    Some(format!("{parent}{}` is required.", misspelling.meant))
}

impl<'a> Validator<'a> {
    pub fn new(request: &'a Request<'a>) -> Validator<'a> {
        Validator { request, faults: Vec::new(), is_unsure: false, only_types: false, fuel: cel::Fuel::default() }
    }

    /// Whether work that a schema can multiply may be done.
    pub fn can_afford(&mut self, steps: usize) -> bool {
        let is_affordable = steps == 0 || self.fuel.0.spend(steps);
        self.is_unsure |= !is_affordable;
        is_affordable
    }

    pub fn report(&mut self, fault: Fault) {
        if self.faults.len() < FAULTS_PER_OBJECT {
            self.faults.push(fault);
        }
    }

    pub fn value(&mut self, place: &Place, schema: &Schema) {
        let value = place.value;
        self.is_unsure |= value.is_unknown() || value.open || schema.source.is_none();
        if value.is_unknown() || value.is_null() && (schema.is_nullable || self.only_types) {
            return;
        }
        if let Some(problem) = scalar::type_problem(value, schema) {
            return self.report(place.fault(problem));
        }
        let reported = self.faults.len();
        match &value.data {
            Data::Map(_) => self.map(place, schema),
            Data::List(_) => self.list(place, schema),
            _ => {}
        }
        if self.only_types {
            return;
        }
        scalar::check(self, place, schema);
        self.combinators(place, schema);
        if let Some(check) = schema.check {
            check(self, place);
        }
        // As on the server, rules see only values that have the right shape.
        if self.faults.len() == reported {
            schema.rules.iter().for_each(|rule| rule.check(self, place, schema));
        }
    }

    fn map(&mut self, place: &Place, schema: &Schema) {
        for (key, member) in place.entries() {
            let property = schema.property(key);
            let Some(member_schema) = schema.member_with(key, property) else { continue };
            let reported = self.faults.len();
            if schema.ignores_status && key == "status" {
                self.status(&member, member_schema);
            } else {
                self.value(&member, member_schema);
            }
            // A CRD may narrow the fields that every resource has.
            if let Some(own) = property.filter(|_| schema.is_resource && !schema.is_native && key == "metadata") {
                self.value(&member, own.schema());
            }
            let declared_at = property.and_then(|it| it.span).filter(|_| !member_schema.is_native);
            self.faults[reported..].iter_mut().for_each(|it| it.declared_at = it.declared_at.or(declared_at));
        }
        if self.only_types {
            return;
        }
        let comparisons = schema.required.len() * place.value.entries().len();
        let required =
            if self.can_afford(comparisons / cel::COMPARISONS_PER_STEP) { &schema.required[..] } else { &[] };
        for name in required.iter().filter(|name| !(schema.ignores_status && *name == "status")) {
            let is_missing = match place.value.get(name) {
                Some(member) => {
                    self.is_unsure |= member.is_unknown();
                    schema.is_native && checks::is_empty(member)
                }
                None => !(place.value.open || place.is_root() && name == "metadata"),
            };
            if is_missing {
                self.report(Fault { declared_at: schema.property(name).and_then(|it| it.span), ..place.lacks(name) });
            }
        }
        self.count(place, place.value.entries().iter().map(|it| &it.value), schema.lengths[2], "entries");
        checks::noted(self, place, schema);
        if schema.is_resource {
            checks::resource(self, place);
        }
    }

    fn status(&mut self, place: &Place, schema: &Schema) {
        if schema.is_native || self.request.sending.is_server_side {
            self.only_types = true;
            self.value(place, schema);
            self.only_types = false;
        }
    }

    fn list(&mut self, place: &Place, schema: &Schema) {
        if let Some(items) = schema.items() {
            place.items().for_each(|item| self.value(&item, items));
        }
        if self.only_types {
            return;
        }
        self.count(place, place.value.items().iter(), schema.lengths[1], "items");
        let applies = |it: &&Identity| !it.is_only_server_side || self.request.sending.is_server_side;
        if let Some(identity) = schema.identity.as_ref().filter(applies).filter(|_| place.value.items().len() > 1) {
            self.repeats(place, identity, schema.items());
        }
    }

    fn count<'v>(
        &mut self,
        place: &Place,
        members: impl ExactSizeIterator<Item = &'v Value>,
        length: Length,
        of: &str,
    ) {
        if members.len() < length.least && !place.value.open {
            self.report(place.fault(format!("has too few {of}: it needs at least {}.", length.least)));
        } else if let Some(most) = length.most.filter(|most| members.len() > *most)
            // An unknown member may be null, and so be dropped.
            && members.filter(|it| !it.is_unknown()).count() > most
        {
            self.report(place.fault(format!("has too many {of}: it may have at most {most}.")));
        }
    }

    fn repeats(&mut self, place: &Place, identity: &Identity, schema: Option<&Schema>) {
        const FEW: usize = 16;
        let items = place.value.items();
        let key_of = |index: usize, key: &str| {
            let default = || schema?.property(key)?.default.as_ref().filter(|_| !items[index].open);
            items[index].get(key).or_else(default)
        };
        // An item that lacks a key is either refused for that, or exempt, as a port with no name is.
        let is_same = |ours: usize, theirs: usize| {
            let agrees = |key| match (key_of(ours, key), key_of(theirs, key)) {
                (Some(our), Some(their)) => our.equals(their) == Some(true) && !checks::is_empty(our),
                _ => false,
            };
            match &identity.keys[..] {
                [] => items[ours].equals(&items[theirs]) == Some(true),
                keys => keys.iter().all(|key| agrees(key)),
            }
        };
        let mut buckets: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        for (index, item) in place.items().enumerate() {
            let earlier = if items.len() <= FEW {
                (0..index).find(|earlier| is_same(*earlier, index))
            } else {
                let mut hasher = FxHasher::default();
                let whole = identity.keys.is_empty().then_some(item.value);
                let parts = identity.keys.iter().filter_map(|key| key_of(index, key)).chain(whole);
                parts.for_each(|part| hash_content(part, &mut hasher));
                let bucket = buckets.entry(hasher.finish()).or_default();
                let earlier = bucket.iter().take(FEW).copied().find(|earlier| is_same(*earlier, index));
                bucket.push(index);
                earlier
            };
            match earlier {
                Some(earlier) if identity.keys.is_empty() => {
                    self.report(item.fault(format!("repeats item {earlier}.")))
                }
                Some(earlier) => {
                    let keys = identity.keys.join("` and `");
                    let span = item.value.get(&identity.keys[0]).map_or(item.head, |key| key.span);
                    self.report(Fault { span, ..item.fault(format!("has the same `{keys}` as item {earlier}.")) });
                }
                None => {}
            }
        }
    }

    fn combinators(&mut self, place: &Place, schema: &Schema) {
        let branches =
            schema.all_of.len() + schema.any_of.len() + schema.one_of.len() + usize::from(schema.not.is_some());
        if branches == 0 || !self.can_afford(branches * place.value.weight()) {
            return;
        }
        schema.all_of.iter().for_each(|branch| self.value(place, branch.get()));
        for branches in [&schema.any_of, &schema.one_of].into_iter().filter(|it| !it.is_empty()) {
            let outcomes: Vec<_> = branches.iter().map(|branch| self.attempt(place, branch)).collect();
            let is_exclusive = std::ptr::eq(branches, &schema.one_of);
            if outcomes.iter().all(Result::is_err) {
                self.report(no_match(place, branches, outcomes.into_iter().filter_map(Result::err)));
            } else if is_exclusive && outcomes.iter().filter(|it| matches!(it, Ok(true))).count() > 1 {
                self.report(place.fault(match deciding_fields(branches) {
                    Some(fields) => format!("may have only one of {fields}."),
                    None => "matches several of the alternatives in its `oneOf`, and must match one.".to_owned(),
                }));
            }
        }
        if schema.not.as_ref().is_some_and(|branch| matches!(self.attempt(place, branch), Ok(true))) {
            self.report(place.fault("matches what its schema rules out with `not`."));
        }
    }

    /// The faults against one branch, or else whether it surely matches.
    fn attempt(&mut self, place: &Place, branch: &Child) -> Result<bool, Vec<Fault>> {
        let mut trial = Validator { fuel: std::mem::take(&mut self.fuel), ..Validator::new(self.request) };
        trial.value(place, branch.get());
        self.fuel = trial.fuel;
        self.is_unsure |= trial.is_unsure;
        if trial.faults.is_empty() { Ok(!trial.is_unsure) } else { Err(trial.faults) }
    }
}

/// Speaks of the branch that comes nearest.
fn no_match(place: &Place, branches: &[Child], attempts: impl Iterator<Item = Vec<Fault>>) -> Fault {
    if let Some(fields) = deciding_fields(branches) {
        return place.fault(format!("must have {fields}."));
    }
    let nearest = attempts.min_by_key(Vec::len).and_then(|faults| faults.into_iter().next());
    let reason = nearest.map(|it| format!(" In the nearest, {}", it.message)).unwrap_or_default();
    place.fault(format!("matches none of the alternatives in its schema.{reason}"))
}

/// The fields, where each branch only requires one.
fn deciding_fields(branches: &[Child]) -> Option<String> {
    let fields = branches.iter().map(Child::get).map(|branch| match &branch.required[..] {
        [field] if branch.source.as_ref()?.entries().len() == 1 && branch.kind == Type::Any => Some(field),
        _ => None,
    });
    fields.collect::<Option<Vec<_>>>().map(alternatives)
}

/// Values that are equal have equal hashes.
fn hash_content(value: &Value, hasher: &mut FxHasher) {
    (value.as_str(), value.as_float().map(f64::to_bits)).hash(hasher);
    value.items().iter().for_each(|item| hash_content(item, hasher));
    let unordered = value.entries().iter().fold(0, |sum: u64, entry| {
        let mut hasher = FxHasher::default();
        hash_content(&entry.value, &mut hasher);
        sum.wrapping_add(hasher.finish())
    });
    unordered.hash(hasher);
}
