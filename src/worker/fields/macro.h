#pragma once

// Lists a type's fields for cereal. The binding fails to compile if a type has a field that is not listed here.
#define HONE_FIELDS(Type, ...)                     \
  template <typename Archive>                      \
  void serialize(Archive& archive, Type& record) { \
    auto& [__VA_ARGS__] = record;                  \
    archive(__VA_ARGS__);                          \
  }
