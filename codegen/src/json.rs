//! Reading JSON whose kind is not certain.

use serde_json::Value;

/// The members of an object; none if `value` is anything else.
pub(crate) fn entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// The items of a list; none if `value` is anything else.
pub(crate) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The strings in a list.
pub(crate) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    elements(value).iter().filter_map(Value::as_str)
}

/// The value of a number that is whole and within 64 bits, however it is written.
pub(crate) fn whole(value: &Value) -> Option<i128> {
    let number = value.as_number()?;
    let exact = |float: &f64| float.fract() == 0.0 && float.abs() <= 2f64.powi(53);
    number.as_i128().or_else(|| number.as_f64().filter(exact).map(|float| float as i128))
}
