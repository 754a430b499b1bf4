// The ECALL that makes a report for Intel's quoting enclave.
#include <sgx_utils.h>

#include "enclave_t.h"

// The host chooses the data, so a report says who made it and vouches for no number.
sgx_status_t ecall_report(const sgx_target_info_t* target, const sgx_report_data_t* data,
                          sgx_report_t* report) {
  return sgx_create_report(target, data, report);
}
