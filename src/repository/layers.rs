//! The source keeps to the layers that docs/architecture.md states.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// Maps each module directly in `folder` to the names that follow `prefix` in its files. Tests are
/// left out.
fn imports(folder: &str, prefix: &str) -> BTreeMap<String, BTreeSet<String>> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in WalkDir::new(&top) {
        let path = entry.unwrap().into_path();
        if path.extension() != Some("rs".as_ref()) || path.ends_with("tests.rs") {
            continue;
        }
        let module = Path::new(path.strip_prefix(&top).unwrap().iter().next().unwrap());
        let module = module.file_stem().unwrap().to_str().unwrap();
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let used = imports.entry(module.to_owned()).or_default();
        for rest in code.split(prefix).skip(1) {
            let paths = match rest.strip_prefix('{') {
                Some(list) => list.split('}').next().unwrap().split(',').collect(),
                None => vec![rest],
            };
            for path in paths {
                let mut words = path
                    .trim()
                    .split(|c: char| !c.is_alphanumeric() && c != '_');
                used.extend(words.next().filter(|it| !it.is_empty()).map(String::from));
            }
        }
    }
    imports
}

#[test]
fn each_module_uses_only_those_after_it_in_the_table() {
    let page = include_str!("../../docs/architecture.md");
    let rows = page.lines().skip_while(|line| *line != "| Module | Job |");
    let order: Vec<_> = rows
        .map_while(|row| row.split('|').nth(1))
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .collect();
    let mut modules = imports("src", "crate::");
    for outside in ["lib", "main", "fuzz", "repository", "testing"] {
        modules.remove(outside);
    }
    assert_eq!(
        BTreeSet::from_iter(order.iter().copied()),
        modules.keys().map(String::as_str).collect(),
        "the table lists exactly the modules"
    );
    let mut upward = Vec::new();
    for (at, &module) in order.iter().enumerate() {
        let above = order[..at]
            .iter()
            .filter(|&&it| modules[module].contains(it));
        upward.extend(above.map(|used| format!("{module} uses {used}")));
    }
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]
fn the_files_of_a_link_do_not_import_each_other_in_a_circle() {
    let left = imports("src/driver/link", "super::");
    assert!(left["stage"].contains("attempt"));
    assert_no_circle(left);
}

#[test]
fn the_checks_do_not_import_each_other_in_a_circle() {
    let mut left = imports("src/verify", "super::");
    for (module, used) in imports("src/verify", "crate::verify::") {
        left.entry(module).or_default().extend(used);
    }
    left.iter_mut()
        .for_each(|(module, used)| _ = used.remove(module));
    assert!(left["link"].contains("loading"));
    assert_no_circle(left);
}

#[test]
fn the_files_of_the_plan_do_not_import_each_other_in_a_circle() {
    let left = imports("src/plan", "super::");
    assert!(left["targets"].contains("architectures"));
    assert_no_circle(left);
}

/// A module uses the files of its folder, so each of those may import only its siblings.
#[test]
fn no_check_imports_the_module_that_it_belongs_to() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = WalkDir::new(top.join("src/verify")).into_iter().flatten();
    for folder in entries.filter(|entry| entry.file_type().is_dir()) {
        let folder = folder.path().strip_prefix(top).unwrap().to_str().unwrap();
        let files = imports(folder, "use super::");
        for (file, used) in &files {
            let is_nested = top.join(folder).join(file).is_dir();
            let foreign = used.iter().find(|name| !files.contains_key(*name));
            assert!(is_nested || foreign.is_none(), "{file} uses {foreign:?}");
        }
        assert_no_circle(files);
    }
}

#[test]
fn no_mend_imports_another() {
    let rules = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/mend/rules");
    let entries = WalkDir::new(&rules).min_depth(2).into_iter();
    let paths = Vec::from_iter(entries.map(|entry| entry.unwrap().into_path()));
    let mends = paths
        .iter()
        .filter(|it| it.is_dir() && it.parent().unwrap().parent() == Some(&rules));
    let mends = Vec::from_iter(mends);
    assert!(mends.len() > 30);
    for file in paths
        .iter()
        .filter(|it| it.extension() == Some("rs".as_ref()))
    {
        let text = fs::read_to_string(file).unwrap();
        assert!(
            !text.contains("rules::"),
            "{file:?} imports from the list of mends"
        );
        for other in mends.iter().filter(|it| !file.starts_with(it)) {
            let import = format!("super::{}::", other.file_name().unwrap().display());
            assert!(!text.contains(&import), "{file:?} has {import}");
        }
    }
}

fn assert_no_circle(mut left: BTreeMap<String, BTreeSet<String>>) {
    let is_leaf = |used: &BTreeSet<String>, left: &BTreeMap<_, _>| {
        used.iter().all(|name| !left.contains_key(name))
    };
    while let Some((leaf, _)) = left.iter().find(|(_, used)| is_leaf(used, &left)) {
        left.remove(&leaf.clone());
    }
    assert!(left.is_empty(), "a circle among {:?}", left.keys());
}
