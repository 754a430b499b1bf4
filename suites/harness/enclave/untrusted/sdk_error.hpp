#pragma once

#include <sgx_error.h>

#include <string>

namespace sgxbench::untrusted {

// Such as "SGX_ERROR_NO_DEVICE (0x2006)". The names come from the SDK's own header.
std::string name_of(sgx_status_t status);

}  // namespace sgxbench::untrusted
