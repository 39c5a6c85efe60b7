# Turns the headers' plain comments into Doxygen's, except for each file's heading and the tools' marks.
1,/^#pragma once/b
# Doxygen would list a macro that is defined inside an enum, and the members of a private union. It
# would skip a class that is only declared.
/^enum class Op /{h;d}
/^#define LANEWISE_ENUMERATOR.* name,$/G
/^ private:/,/^};/{/^};/!d}
s/^class Plan;/class Plan {};/
# It would take a deduction guide for a function.
/^template <int kParts>$/{N;/\) -> /d}
/NOLINT|clang-format|\/\/ namespace/b
s,(//.*)<(lanewise\w*\.h)>,\1`<\2>`,
s,^( *)//,\1///,
s,([^ ]  +)// ,\1///< ,
