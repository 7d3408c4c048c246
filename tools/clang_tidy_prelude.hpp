// Included ahead of every file that clang-tidy reads. Cap'n Proto 0.9 counts on C++20 reversing its
// member operator==, which GCC 12 does and newer compilers do not when there is also an operator!=.
#pragma once

#ifdef __cplusplus
namespace kj {
class StringPtr;
bool operator==(const char* left, const StringPtr& right);
}  // namespace kj
#endif
