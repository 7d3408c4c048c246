#include "formats/value_codec.hpp"

#include <capnp/dynamic.h>
#include <capnp/message.h>
#include <capnp/serialize.h>

#include <array>
#include <type_traits>

#include "formats/fields.hpp"
#include "recording.capnp.h"

namespace halfdone::storage {
namespace {

using capnp::DynamicList;
using capnp::DynamicStruct;
using capnp::DynamicValue;
using SchemaField = capnp::StructSchema::Field;
using SourceLines = decltype(SourceFile::lines);

template <class Value, template <class...> class Template>
constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
constexpr bool kIs<Template<Arguments...>, Template> = true;

// An aggregate that takes one initialiser more than its table has rows has an unlisted member.
template <class Value, class... Members>
constexpr bool lists_every_member(const std::tuple<Field<Value, Members>...>& /*table*/) {
  return !requires { Value{Members{}..., {}}; };
}

template <class Value, class Visit>
void for_each_field(capnp::StructSchema schema, const Visit& visit) {
  static_assert(lists_every_member<Value>(kFields<Value>), "add the member to fields.hpp");
  std::apply(
      [&](const auto&... rows) {
        // A type has only one schema, so its names are looked up once.
        static const std::array fields{schema.getFieldByName(rows.name)...};
        std::size_t next = 0;
        (visit(fields[next++], rows.member), ...);
      },
      kFields<Value>);
}

template <class Value>
void check_if_constrained(const Value& value) {
  if constexpr (requires { check_constraints(value); }) {
    check_constraints(value);
  }
}

void require_enumerant(capnp::EnumSchema schema, unsigned number) {
  require(number < schema.getEnumerants().size(), "it holds an unknown enum value");
}

template <class Value>
void store_struct(DynamicStruct::Builder builder, const Value& value);

// `place` is a field if `parent` is a struct, and a position if it is a list.
template <class Parent, class Place, class Value>
void store(Parent parent, Place place, const Value& value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    parent.set(place, value);
  } else if constexpr (std::is_enum_v<Value>) {
    const capnp::EnumSchema schema = place.getType().asEnum();
    require_enumerant(schema, static_cast<unsigned>(value));
    parent.set(place, capnp::DynamicEnum(schema, static_cast<std::uint16_t>(value)));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    parent.set(place, capnp::Data::Reader(kj::arrayPtr(value.data(), value.size()).asBytes()));
  } else if constexpr (kIs<Value, std::optional>) {
    if (value) {
      auto choice = parent.init(place).template as<DynamicStruct>();
      store(choice, choice.getSchema().getFieldByName("some"), *value);
    }
  } else if constexpr (std::is_same_v<Value, SourceLines>) {
    store(parent, place, std::vector<SourceLine>(value.begin(), value.end()));
  } else if constexpr (kIs<Value, std::vector>) {
    auto list = parent.init(place, value.size()).template as<DynamicList>();
    for (unsigned index = 0; index < list.size(); ++index) {
      store(list, index, value[index]);
    }
  } else if constexpr (std::is_same_v<Parent, DynamicList::Builder>) {
    store_struct(parent[place].template as<DynamicStruct>(), value);
  } else {
    store_struct(parent.init(place).template as<DynamicStruct>(), value);
  }
}

template <class Value>
void store_struct(DynamicStruct::Builder builder, const Value& value) {
  check_if_constrained(value);
  for_each_field<Value>(builder.getSchema(), [&](const SchemaField& field, auto member) {
    store(builder, field, value.*member);
  });
}

template <class Value>
void load(const DynamicValue::Reader& from, Value& value, Budget& budget) {
  if constexpr (std::is_arithmetic_v<Value>) {
    value = from.as<Value>();
  } else if constexpr (std::is_enum_v<Value>) {
    const auto number = from.as<capnp::DynamicEnum>();
    require_enumerant(number.getSchema(), number.getRaw());
    value = static_cast<Value>(number.getRaw());
  } else if constexpr (std::is_same_v<Value, std::string>) {
    const auto text = from.as<capnp::Data>().asChars();
    budget.spend(text.size());
    value.assign(text.begin(), text.end());
  } else if constexpr (kIs<Value, std::optional>) {
    const auto choice = from.as<DynamicStruct>();
    if (!choice.has("none")) {
      require(choice.which() != nullptr, "it holds an unknown union tag");
      value = typename Value::value_type{};
      load(choice.get("some"), *value, budget);
    }
  } else if constexpr (std::is_same_v<Value, SourceLines>) {
    std::vector<SourceLine> lines;
    load(from, lines, budget);
    value.insert(std::move_iterator(lines.begin()), std::move_iterator(lines.end()));
  } else if constexpr (kIs<Value, std::vector>) {
    const auto list = from.as<DynamicList>();
    budget.spend(list.size() * sizeof(typename Value::value_type));
    value.reserve(list.size());
    for (const auto element : list) {
      load(element, value.emplace_back(), budget);
    }
  } else {
    const auto reader = from.as<DynamicStruct>();
    for_each_field<Value>(reader.getSchema(), [&](const SchemaField& field, auto member) {
      load(reader.get(field), value.*member, budget);
    });
    check_if_constrained(value);
  }
}

auto root_schema(const Run&) { return capnp::Schema::from<wire::Run>(); }
auto root_schema(const Process&) { return capnp::Schema::from<wire::Process>(); }
auto root_schema(const Definitions&) { return capnp::Schema::from<wire::Definitions>(); }
auto root_schema(const SourceFile&) { return capnp::Schema::from<wire::SourceFile>(); }
auto root_schema(const Exploration&) { return capnp::Schema::from<wire::Exploration>(); }
auto root_schema(const layout::Index&) { return capnp::Schema::from<wire::Index>(); }

}  // namespace

template <class Value>
kj::Array<capnp::word> ValueCodec<Value>::encode(const Value& value) {
  capnp::MallocMessageBuilder message;
  store_struct(message.initRoot<DynamicStruct>(root_schema(value)), value);
  return capnp::messageToFlatArray(message);
}

template <class Value>
Value ValueCodec<Value>::decode(kj::ArrayPtr<const capnp::word> message, Budget& budget) {
  // The budget does the traversal limit's job, and counts what the values really take.
  capnp::FlatArrayMessageReader reader(message, {.traversalLimitInWords = kj::maxValue});
  Value value;
  budget.spend(sizeof value);
  load(reader.getRoot<DynamicStruct>(root_schema(value)), value, budget);
  return value;
}

template struct ValueCodec<Run>;
template struct ValueCodec<Process>;
template struct ValueCodec<Definitions>;
template struct ValueCodec<SourceFile>;
template struct ValueCodec<Exploration>;
template struct ValueCodec<layout::Index>;

}  // namespace halfdone::storage
