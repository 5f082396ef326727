//! The compiled half of the JavaScript package: handles on the core.

use keywise::wire::{self, Answer};
use wasm_bindgen::prelude::*;

/// An object in the core. `new Handle()` is the library itself.
#[wasm_bindgen]
pub struct Handle(wire::Handle);

#[wasm_bindgen]
impl Handle {
    #[wasm_bindgen(constructor)]
    pub fn library() -> Handle {
        Handle(wire::Handle::library())
    }

    /// Gives a workload the next bytes of a file.
    pub fn feed(&self, chunk: &[u8]) -> bool {
        self.0.feed(chunk)
    }

    /// Another handle on this workload, whose operations also use these statistics.
    #[wasm_bindgen(js_name = withStats)]
    pub fn with_stats(&self, stats: &Handle) -> Option<Handle> {
        self.0.with_stats(&stats.0).map(Handle)
    }

    /// Calls an operation with a token list, for an envelope's token list or a new handle.
    #[wasm_bindgen(unchecked_return_type = "string | Handle")]
    pub fn call(&mut self, operation: &str, tokens: &str) -> JsValue {
        match self.0.call_tokens(operation, tokens) {
            Answer::Envelope(tokens) => tokens.into(),
            Answer::Handle(handle) => Handle(handle).into(),
        }
    }
}
