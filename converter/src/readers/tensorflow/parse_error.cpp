#include "converter/src/readers/tensorflow/parse_error.h"

namespace weightmap::converter::tensorflow {

// Out of line, so that the type's identity comes from here and not from a file compiled without RTTI.
ParseError::~ParseError() = default;

void throw_parse_error(ErrorCode code, const std::string& message) { throw ParseError(code, message); }

}  // namespace weightmap::converter::tensorflow
