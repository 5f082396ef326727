//! Writes the JavaScript glue for a wasm module: `keywise-bindgen INPUT.wasm OUT_DIR`.
//!
//! It stands in for `wasm-bindgen-cli` so that `Cargo.lock` keeps the macro and the generator
//! at one version.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, out_dir] = arguments.as_slice() else {
        return Err("usage: keywise-bindgen INPUT.wasm OUT_DIR".into());
    };
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(input)
        .out_name("native")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .generate(out_dir)?;
    Ok(())
}
