//! The rules of bootstrap data's props that the schema cannot express.

use ekstep_resource::props::Problems;

use super::content;
use super::model::{Props, Service};
use crate::bucket::{FOLDER_RULE, is_folder, is_name};

/// An object takes ten tags, and four are ours.
const MOST_OBJECT_TAGS: usize = 6;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    content::check(&props.content, problems);
    if props.store == Service::S3 {
        problems.require(
            props.bucket.as_deref().is_some_and(is_name),
            "/bucket",
            "give the name of a bucket",
        );
        problems.require(props.folder.as_deref().is_none_or(is_folder), "/folder", FOLDER_RULE);
        problems.require(
            !props.is_single_use(),
            "/deleteAfterBoot",
            "a machine does not delete from s3",
        );
        let tags_fit = props.named.tags.len() <= MOST_OBJECT_TAGS;
        problems.require(tags_fit, "/tags", "an object in s3 takes at most 6 tags");
    } else if problems.can_judge("/store") {
        let rule = "this needs `store: s3`";
        problems.require(props.bucket.is_none(), "/bucket", rule);
        problems.require(props.folder.is_none(), "/folder", rule);
        problems.require(props.presign_seconds.is_none(), "/presignSeconds", rule);
    }
}
