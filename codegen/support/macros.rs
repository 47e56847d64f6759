//! The impls of each kind of generated type.
//!
//! A schema may be named `Result` or `Some`, so these reach every name through `wire`.

macro_rules! deserialize {
    ($name:ident) => {
        impl<'de> wire::Deserialize<'de> for $name {
            fn deserialize<D_: wire::Deserializer<'de>>(from: D_) -> wire::Result<Self, D_::Error> {
                wire::Decode::stream(from)
            }
        }
    };
}

macro_rules! serialize {
    ($name:ident, |$this:ident, $to:ident| $body:expr) => {
        impl wire::Serialize for $name {
            fn serialize<S_: wire::Serializer>(&self, $to: S_) -> wire::Result<S_::Ok, S_::Error> {
                let $this = self;
                $body
            }
        }
    };
}

/// The methods of `Decode` for a type that wraps an `$inner`.
macro_rules! delegate {
    ($inner:ty, $wrap:expr) => {
        fn stream<'de, D_: wire::Deserializer<'de>>(from: D_) -> wire::Result<Self, D_::Error> {
            <$inner as wire::Decode>::stream(from).map($wrap)
        }
        fn scalar<E_: wire::Error>(token: wire::Token<'_>) -> wire::Result<Self, E_> {
            <$inner as wire::Decode>::scalar(token).map($wrap)
        }
        fn items<I_: wire::Items>(items: I_) -> wire::Result<Self, I_::Error> {
            <$inner as wire::Decode>::items(items).map($wrap)
        }
        fn entries<'de, E_: wire::Entries<'de>>(entries: E_) -> wire::Result<Self, E_::Error> {
            <$inner as wire::Decode>::entries(entries).map($wrap)
        }
    };
}

/// A field's value, from the slot that holds it if its key was read.
macro_rules! settle {
    (required $slot:ident $key:literal) => {
        wire::settle!(required $slot $key return wire::Err(wire::Error::missing_field($key)))
    };
    (required $slot:ident $key:literal $absent:expr) => {
        match $slot {
            wire::Some(value) => value,
            wire::None => $absent,
        }
    };
    (optional $slot:ident $key:literal) => {
        $slot
    };
    (field $slot:ident $key:literal) => {
        wire::field($slot)
    };
}

macro_rules! object {
    ($name:ident; $($mode:ident $field:ident $key:literal $(= $absent:expr)?;)*) => {
        impl wire::Decode for $name {
            fn entries<'de, E_: wire::Entries<'de>>(mut from: E_) -> wire::Result<Self, E_::Error> {
                $(let mut $field = wire::None;)*
                let mut extra = wire::Map::new();
                let from = &mut from;
                while let wire::Some(key) = E_::key(from)? {
                    match &*key {
                        $($key => wire::fill(from, &mut $field),)*
                        _ => wire::keep(from, key, &mut extra),
                    }?;
                }
                wire::Ok(Self { $($field: wire::settle!($mode $field $key $($absent)?),)* extra })
            }
        }
        wire::deserialize!($name);
        wire::serialize!($name, |this, to| {
            #[allow(unused_mut)]
            let mut to = wire::ObjectWriter::new(to);
            $(to.$mode($key, &this.$field);)*
            to.finish(&this.extra)
        });
    };
}

macro_rules! setters {
    ($name:ident; $($setter:ident $field:ident $ty:ty $(=> $wrap:path)?;)*) => {
        impl $name {$(
            /// Sets the field of this name.
            #[inline]
            pub fn $setter(mut self, value: $ty) -> Self {
                self.$field = $($wrap)?(wire::Into::into(value));
                self
            }
        )*}
    };
}

macro_rules! tuple {
    ($name:ident; $($mode:ident $at:tt;)*) => {
        impl wire::Decode for $name {
            const EXPECTED: &'static str = "an array";

            fn stream<'de, D_: wire::Deserializer<'de>>(from: D_) -> wire::Result<Self, D_::Error> {
                from.deserialize_seq(wire::visit())
            }
            fn items<I_: wire::Items>(items: I_) -> wire::Result<Self, I_::Error> {
                let mut items = wire::Positions::new(items);
                let tuple = Self($(items.$mode()?),*);
                items.end(tuple)
            }
        }
        wire::deserialize!($name);
        wire::serialize!($name, |this, to| {
            let mut to = wire::TupleWriter::new(to);
            $(to.$mode(&this.$at);)*
            to.finish()
        });
    };
}

macro_rules! text_enum {
    ($name:ident; $($variant:ident $text:literal;)*) => {
        impl $name {
            /// The value as it is on the wire.
            #[inline]
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Unknown(text) => text,
                }
            }
        }
        impl wire::From<&str> for $name {
            #[inline]
            fn from(text: &str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    _ => Self::Unknown(wire::From::from(text)),
                }
            }
        }
        impl wire::Decode for $name {
            const EXPECTED: &'static str = "a string";

            fn stream<'de, D_: wire::Deserializer<'de>>(from: D_) -> wire::Result<Self, D_::Error> {
                from.deserialize_str(wire::visit())
            }
            fn scalar<E_: wire::Error>(token: wire::Token<'_>) -> wire::Result<Self, E_> {
                wire::text(token)
            }
        }
        wire::textual!($name, |this| this.as_str());
        wire::deserialize!($name);
        wire::serialize!($name, |this, to| to.serialize_str(this.as_str()));
    };
}

/// `Display` and `FromStr` for a type that has `From<&str>`.
macro_rules! textual {
    ($name:ident, |$this:ident| $text:expr) => {
        wire::display!($name, |$this| $text);
        impl wire::FromStr for $name {
            type Err = wire::Infallible;

            #[inline]
            fn from_str(text: &str) -> wire::Result<Self, wire::Infallible> {
                wire::Ok(wire::From::from(text))
            }
        }
    };
}

macro_rules! display {
    ($name:ident, |$this:ident| $shown:expr) => {
        impl wire::fmt::Display for $name {
            #[inline]
            fn fmt(&self, f: &mut wire::fmt::Formatter<'_>) -> wire::fmt::Result {
                let $this = self;
                wire::fmt::Display::fmt($shown, f)
            }
        }
    };
}

macro_rules! newtype {
    ($name:ident text $inner:ty) => {
        wire::newtype!($name plain $inner);
        wire::from!($name; &str => Self;);
        wire::textual!($name, |this| &this.0);
    };
    ($name:ident scalar $inner:ty) => {
        wire::newtype!($name plain $inner);
        wire::display!($name, |this| &this.0);
        impl wire::FromStr for $name {
            type Err = <$inner as wire::FromStr>::Err;

            #[inline]
            fn from_str(text: &str) -> wire::Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
    ($name:ident plain $inner:ty) => {
        impl wire::Deref for $name {
            type Target = $inner;

            #[inline]
            fn deref(&self) -> &$inner {
                &self.0
            }
        }
        impl wire::Decode for $name {
            wire::delegate!($inner, Self);
        }
        wire::from!($name; $inner => Self;);
        wire::deserialize!($name);
        wire::serialize!($name, |this, to| wire::Serialize::serialize(&this.0, to));
    };
}

macro_rules! from {
    ($name:ident; $($ty:ty => $wrap:path;)*) => {$(
        impl wire::From<$ty> for $name {
            #[inline]
            fn from(value: $ty) -> Self {
                $wrap(wire::Into::into(value))
            }
        }
    )*};
}

macro_rules! union {
    ($name:ident by $choice:path; $($index:pat => $variant:ident;)*) => {
        impl wire::Union for $name {
            #[inline]
            fn choice() -> &'static wire::shape::Choice {
                &$choice
            }
            fn variant<S_: wire::Source>(index: usize, from: S_) -> wire::Result<Self, S_::Error> {
                match index {
                    $($index => S_::take(from).map(Self::$variant),)*
                }
            }
        }
        impl wire::Decode for $name {
            const EXPECTED: &'static str = stringify!($name);

            fn stream<'de, D_: wire::Deserializer<'de>>(from: D_) -> wire::Result<Self, D_::Error> {
                from.deserialize_any(wire::visit())
            }
            fn scalar<E_: wire::Error>(token: wire::Token<'_>) -> wire::Result<Self, E_> {
                wire::from_scalar(token)
            }
            fn items<I_: wire::Items>(items: I_) -> wire::Result<Self, I_::Error> {
                items.union()
            }
            fn entries<'de, E_: wire::Entries<'de>>(entries: E_) -> wire::Result<Self, E_::Error> {
                entries.union()
            }
        }
        wire::deserialize!($name);
        wire::serialize!($name, |this, to| match this {
            $(Self::$variant(value) => wire::Serialize::serialize(value, to),)*
        });
    };
}

/// `Decode` for types of the user's, through their own `Deserialize`.
macro_rules! foreign {
    ($($ty:ty;)*) => {$(
        impl wire::Decode for $ty {
            fn stream<'de, D_: wire::Deserializer<'de>>(from: D_) -> wire::Result<Self, D_::Error> {
                wire::Deserialize::deserialize(from)
            }
            fn scalar<E_: wire::Error>(token: wire::Token<'_>) -> wire::Result<Self, E_> {
                wire::convert(wire::Decode::scalar(token))
            }
            fn items<I_: wire::Items>(items: I_) -> wire::Result<Self, I_::Error> {
                wire::convert(wire::Decode::items(items))
            }
            fn entries<'de, E_: wire::Entries<'de>>(entries: E_) -> wire::Result<Self, E_::Error> {
                wire::convert(wire::Decode::entries(entries))
            }
        }
    )*};
}

pub(crate) use {delegate, deserialize, display, foreign, from, newtype, object};
pub(crate) use {serialize, setters, settle, text_enum, textual, tuple, union};
