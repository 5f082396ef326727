//! Hands a record batch to Python through the Arrow C data interface, without a copy.

use arrow_array::{Array, RecordBatch, StructArray, ffi};
use pyo3::{exceptions::PyValueError, prelude::*, types::PyCapsule};

#[pyclass(frozen, module = "keywise._native")]
pub(crate) struct ArrowBatch {
    pub batch: RecordBatch,
    /// How many bytes of BSON it was decoded from.
    #[pyo3(get)]
    pub consumed: usize,
}

#[pymethods]
impl ArrowBatch {
    /// A capsule owns its struct, and releases it unless the consumer has moved it out.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The interface lets a producer ignore the request.
        drop(requested_schema);
        let (array, schema) = ffi::to_ffi(&StructArray::from(self.batch.clone()).into_data())
            .map_err(|cause| PyValueError::new_err(cause.to_string()))?;
        Ok((
            PyCapsule::new(py, schema, Some(c"arrow_schema".to_owned()))?,
            PyCapsule::new(py, array, Some(c"arrow_array".to_owned()))?,
        ))
    }
}
