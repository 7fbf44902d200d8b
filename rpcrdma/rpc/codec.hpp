#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/pfr/core.hpp>

#include "keyhole/rpcrdma/rpc/xdr.hpp"

#pragma GCC visibility push(default)

/// XDR for C++ types, with no generated code and no allocation but a vector's.
///
///   bool, 32- and 64-bit integers, enums   themselves
///   std::string_view                       string<> or opaque<>; decoding points into the message
///   std::array<std::byte, N>               opaque[N]
///   std::vector<std::byte>                 opaque<>
///   std::optional<T>                       a boolean, then the value if there is one
///   std::vector<T>                         T<>
///   a specialisation of Codec              whatever that does
///   any other aggregate                    its fields, in the order declared
namespace keyhole::xdr {

template <class T>
struct Codec;

namespace detail {

template <class T>
concept FixedSize = Codec<T>::fixed_size != 0;

/// The size of values that consist of numbers alone, or else 0.
template <class... T>
constexpr std::size_t fixed_size_of() {
  if constexpr ((FixedSize<T> && ...)) return (Codec<T>::fixed_size + ... + 0);
  return 0;
}

template <class T, std::size_t... index>
constexpr std::size_t fixed_size_of_fields(std::index_sequence<index...> /*fields*/) {
  return fixed_size_of<boost::pfr::tuple_element_t<index, T>...>();
}

/// For a message that ends among the values.
template <class... T>
[[gnu::noinline, gnu::cold]] void decode_truncated(Reader in, T&... values) {
  (Codec<T>::decode(in, values), ...);
}

}  // namespace detail

// encode() and decode() work on a copy of the cursor, with every callee inlined. The copy stays in
// registers, whereas the original could be aliased by any byte that is stored. Several numbers in a
// row get a cursor of their exact size, whose checks the compiler can drop.

/// `out` is a Writer or a Sizer.
template <class Out, class... T>
[[gnu::flatten]] void encode(Out& out, const T&... values) {
  constexpr std::size_t size = detail::fixed_size_of<T...>();
  if constexpr (std::is_same_v<Out, Writer> && size > sizeof(std::uint64_t)) {
    const Extent room = out.reserve(size);
    if (room.empty()) return;
    Writer cursor(room.first<size>());
    (Codec<T>::encode(cursor, values), ...);
  } else {
    Out cursor = out;
    (Codec<T>::encode(cursor, values), ...);
    out = cursor;
  }
}

template <class... T>
[[gnu::flatten]] void decode(Reader& in, T&... values) {
  constexpr std::size_t size = detail::fixed_size_of<T...>();
  if constexpr (size > sizeof(std::uint64_t)) {
    if (in.rest().size() < size) {
      detail::decode_truncated(in, values...);
      return in.fail();
    }
    Reader cursor(in.fixed_opaque(size).template first<size>());
    (Codec<T>::decode(cursor, values), ...);
  } else {
    Reader cursor = in;
    (Codec<T>::decode(cursor, values), ...);
    in = cursor;
  }
}

template <class T>
T decode(Reader& in) {
  T value{};
  decode(in, value);
  return value;
}

template <class... T>
std::size_t size_of(const T&... values) {
  Sizer sizer;
  encode(sizer, values...);
  return sizer.size();
}

/// Replaces the contents of `bytes`, keeping its capacity.
template <class... T>
void encode_into(std::vector<std::byte>& bytes, const T&... values) {
  bytes.resize(size_of(values...));
  Writer out(bytes);
  encode(out, values...);
}

template <class T>
struct Codec {
  static_assert(std::is_enum_v<T> || std::is_integral_v<T> || std::is_aggregate_v<T>);
  static_assert(std::is_class_v<T> || std::is_same_v<T, bool> ||
                    sizeof(T) == sizeof(std::uint32_t) || sizeof(T) == sizeof(std::uint64_t),
                "XDR's numbers have 32 or 64 bits");

  // A boolean does not count, since it can be invalid.
  static constexpr std::size_t fixed_size = [] {
    if constexpr (std::is_class_v<T>) {
      return detail::fixed_size_of_fields<T>(
          std::make_index_sequence<boost::pfr::tuple_size_v<T>>());
    } else {
      return std::is_same_v<T, bool> ? 0 : sizeof(T);
    }
  }();

  template <class Out>
  static void encode(Out& out, const T& value) {
    if constexpr (std::is_class_v<T>) {
      boost::pfr::for_each_field(value, [&](const auto& field) { xdr::encode(out, field); });
    } else if constexpr (sizeof(T) == sizeof(std::uint64_t)) {
      out.u64(static_cast<std::uint64_t>(value));
    } else {
      out.u32(static_cast<std::uint32_t>(value));
    }
  }

  static void decode(Reader& in, T& value) {
    if constexpr (std::is_class_v<T>) {
      boost::pfr::for_each_field(value, [&](auto& field) { xdr::decode(in, field); });
    } else if constexpr (std::is_same_v<T, bool>) {
      value = in.boolean();
    } else if constexpr (sizeof(T) == sizeof(std::uint64_t)) {
      value = static_cast<T>(in.u64());
    } else {
      value = static_cast<T>(in.u32());
    }
  }
};

template <>
struct Codec<std::string_view> {
  template <class Out>
  static void encode(Out& out, std::string_view text) {
    out.opaque(std::as_bytes(std::span(text)));
  }
  static void decode(Reader& in, std::string_view& text) {
    const Bytes bytes = in.opaque();
    text = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
};

template <std::size_t size>
struct Codec<std::array<std::byte, size>> {
  template <class Out>
  static void encode(Out& out, const std::array<std::byte, size>& bytes) {
    out.fixed_opaque(bytes);
  }
  static void decode(Reader& in, std::array<std::byte, size>& bytes) {
    copy_bytes(in.fixed_opaque(size), bytes.data());
  }
};

template <>
struct Codec<std::vector<std::byte>> {
  template <class Out>
  static void encode(Out& out, const std::vector<std::byte>& bytes) {
    out.opaque(bytes);
  }
  static void decode(Reader& in, std::vector<std::byte>& bytes) {
    const Bytes found = in.opaque();
    bytes.assign(found.begin(), found.end());
  }
};

template <class T>
struct Codec<std::optional<T>> {
  template <class Out>
  static void encode(Out& out, const std::optional<T>& value) {
    xdr::encode(out, value.has_value());
    if (value) xdr::encode(out, *value);
  }
  static void decode(Reader& in, std::optional<T>& value) {
    if (in.boolean()) {
      xdr::decode(in, value.emplace(T{}));
    } else {
      value.reset();
    }
  }
};

template <class T>
struct Codec<std::vector<T>> {
  template <class Out>
  static void encode(Out& out, const std::vector<T>& values) {
    out.u32(static_cast<std::uint32_t>(values.size()));
    for (const T& value : values) xdr::encode(out, value);
  }
  // The vector grows only as elements are really read, so a false count allocates nothing.
  static void decode(Reader& in, std::vector<T>& values) {
    values.clear();
    for (std::uint32_t left = in.u32(); left > 0 && in.ok(); --left) {
      xdr::decode(in, values.emplace_back());
    }
  }
};

}  // namespace keyhole::xdr

#pragma GCC visibility pop
