//! Finding a clip's objects, and giving them their members in an answer.

use std::collections::BTreeSet;

use arrow::array::AsArray;
use arrow::datatypes::Int32Type;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use theatre_schema::variant::Kind;
use theatre_schema::{Error, ErrorCode, ObjectRef, Result, Variant};
use theatre_state::ObjectId;
use theatre_state::telling::{self, Member};

use crate::columns::{column, values};
use crate::values::restore_objects;
use crate::{Reader, sql};

/// The objects of a long answer that come after this many get no members.
const MOST_DESCRIBED: usize = 5000;
const LISTED_IDS: usize = 8;

/// An object at one frame.
type ObjectAt = (ObjectId, i32);

impl Reader {
    /// Returns an object without its members.
    pub fn object(&self, id: ObjectId) -> Result<ObjectRef> {
        #[derive(Deserialize)]
        struct Row {
            class: String,
            resource_path: String,
        }
        let Row { class, resource_path } = self.rows(sql::OBJECT, &[("id", id.into())])?.pop().ok_or_else(|| {
            let hint = if self.missing.has("objects", "object_id") {
                "It is too old to have ids. Name the node that holds the object, and a property such as `stats:health`."
            } else {
                "An id lasts for one run. `FROM object_names` in clips_sql lists the clip's objects."
            };
            Error::new(ErrorCode::NodeNotFound, format!("The clip has no object #{id}.")).suggest(hint)
        })?;
        Ok(ObjectRef { id, class, path: resource_path, ..ObjectRef::default() })
    }

    /// Returns an object with its most telling members at `frame`.
    pub fn object_at(&self, id: ObjectId, frame: i32) -> Result<ObjectRef> {
        let mut value = Variant::from(Kind::Object(self.object(id)?));
        self.add_members(usize::MAX, [(frame, &mut value)])?;
        let Some(Kind::Object(object)) = value.kind else { unreachable!("the value only gained members") };
        Ok(object)
    }

    /// Finds the one object that a node, an object or a script has held under `name`.
    pub(crate) fn object_in(&self, holder: &str, name: &str) -> Result<ObjectId> {
        #[derive(Deserialize)]
        struct Row {
            object_id: ObjectId,
            frame: i32,
        }
        let held: Vec<Row> = self.rows(sql::OBJECTS_IN_PLACE, &[("path", holder.into()), ("name", name.into())])?;
        match held.as_slice() {
            [only] => Ok(only.object_id),
            [] => Err(Error::new(ErrorCode::NodeNotFound, format!("The clip lists no object at `{holder}:{name}`."))
                .suggest(format!("Name `{holder}`, and a property such as `{name}` or `{name}:member`."))),
            several => {
                let ids =
                    several.iter().take(LISTED_IDS).map(|it| format!("#{} from frame {}", it.object_id, it.frame));
                Err(Error::invalid(format!("`{holder}:{name}` has held {} objects.", several.len()))
                    .suggest(format!("Name one: {}.", ids.collect::<Vec<_>>().join(", "))))
            }
        }
    }

    /// Gives the objects in each value up to `most` of the members that they had at the value's frame.
    pub fn add_members<'v>(&self, most: usize, values: impl IntoIterator<Item = (i32, &'v mut Variant)>) -> Result<()> {
        let mut values: Vec<_> = values.into_iter().collect();
        values.iter_mut().for_each(|(_, value)| restore_objects(value));
        let mut known: FxHashMap<ObjectAt, Vec<Member>> = FxHashMap::default();
        // Each round reads the objects that the members of the last one hold.
        loop {
            let mut unread = BTreeSet::new();
            for (frame, value) in &mut values {
                telling::add_at_most(most, value, |id| {
                    let members = known.get(&(id, *frame));
                    if members.is_none() && known.len() + unread.len() < MOST_DESCRIBED {
                        unread.insert((id, *frame));
                    }
                    members.cloned().unwrap_or_default()
                });
            }
            if unread.is_empty() {
                return Ok(());
            }
            known.extend(self.members_of(unread)?);
        }
    }

    fn members_of(&self, objects: BTreeSet<ObjectAt>) -> Result<FxHashMap<ObjectAt, Vec<Member>>> {
        let (ids, frames): (Vec<_>, Vec<_>) = objects.iter().copied().unzip();
        let mut members: FxHashMap<_, Vec<_>> = objects.into_iter().map(|object| (object, Vec::new())).collect();
        for batch in self.batches(sql::OBJECT_MEMBERS, &[("ids", ids.into()), ("frames", frames.into())])? {
            let [id, frame] = ["object_id", "at_frame"].map(|name| column(&batch, name).as_primitive::<Int32Type>());
            let (name, has_changed) =
                (column(&batch, "name").as_string::<i32>(), column(&batch, "has_changed").as_boolean());
            let value = values(&batch);
            for row in 0..batch.num_rows() {
                let member = Member { has_changed: has_changed.value(row), ..Member::new(name.value(row), value(row)) };
                members.entry((id.value(row), frame.value(row))).or_default().push(member);
            }
        }
        Ok(members)
    }
}
