//! The compiled half of the Python package: handles on the core, and its direct paths.

mod arrow;

use std::sync::{Mutex, PoisonError};

use keywise::{
    IdKind,
    bson::DateTime,
    wire::{self, Answer},
};
use pyo3::{
    IntoPyObjectExt,
    prelude::*,
    types::{PyBytes, PyList, PyString},
};

/// An object in the core. `Handle()` is the library itself.
#[pyclass(frozen, module = "keywise._native")]
struct Handle(Mutex<wire::Handle>);

#[pymethods]
impl Handle {
    #[new]
    fn new() -> Handle {
        Handle(Mutex::new(wire::Handle::library()))
    }

    /// Calls an operation with BSON arguments, for a BSON envelope or a new handle.
    fn call(&self, py: Python<'_>, operation: &str, arguments: &[u8]) -> PyResult<Py<PyAny>> {
        let answer =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).call_bson(operation, arguments);
        match answer {
            Answer::Envelope(bytes) => PyBytes::new(py, &bytes).into_py_any(py),
            Answer::Handle(handle) => Handle(Mutex::new(handle)).into_py_any(py),
        }
    }

    /// Another handle on this workload, whose operations also use these statistics.
    fn with_stats(&self, stats: &Handle) -> Option<Handle> {
        let workload = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let stats = stats.0.lock().unwrap_or_else(PoisonError::into_inner);
        workload.with_stats(&stats).map(|handle| Handle(Mutex::new(handle)))
    }

    /// Gives a workload the next bytes of a file. Other threads may read the ones after meanwhile.
    fn feed(&self, py: Python<'_>, chunk: &[u8]) -> bool {
        py.detach(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).feed(chunk))
    }

    /// An Arrow decoder's next record batch, from `start` in `rows`, or the envelope of an error.
    fn take_arrow(&self, py: Python<'_>, rows: &[u8], start: usize) -> PyResult<Py<PyAny>> {
        let mut rest = rows.get(start..).unwrap_or_default();
        let length = rest.len();
        let decoder = &self.0;
        match py
            .detach(|| decoder.lock().unwrap_or_else(PoisonError::into_inner).take_arrow(&mut rest))
        {
            Ok(batch) => arrow::ArrowBatch { batch, consumed: length - rest.len() }.into_py_any(py),
            Err(envelope) => PyBytes::new(py, &envelope).into_py_any(py),
        }
    }
}

/// The hashes of a list of plain strings, or `None` if it holds anything else.
#[pyfunction]
fn hash_texts(values: &Bound<'_, PyList>) -> Option<Vec<i64>> {
    let hash = |value: Bound<'_, PyAny>| {
        Some(wire::hash_text(value.cast_exact::<PyString>().ok()?.to_str().ok()?))
    };
    values.iter().map(hash).collect()
}

/// The bytes of the least ObjectId of a POSIX time, or `None` if no id holds that time.
#[pyfunction]
fn min_object_id(py: Python<'_>, seconds: f64) -> Option<Bound<'_, PyBytes>> {
    let when = DateTime::from_millis((seconds.floor() * 1000.0) as i64);
    Some(PyBytes::new(py, &keywise::min_id(when, IdKind::ObjectId).ok()?.as_object_id()?.bytes()))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Handle>()?;
    module.add_class::<arrow::ArrowBatch>()?;
    module.add_function(wrap_pyfunction!(min_object_id, module)?)?;
    module.add_function(wrap_pyfunction!(hash_texts, module)?)
}
