//! Joins `catalog/operators/*.json` into one list, so that adding an operator takes one new file.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=catalog/operators");
    let mut paths =
        fs::read_dir("catalog/operators")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    let operators = paths.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("operators.json"), format!("[{}]", operators.join(",")))?;
    Ok(())
}
