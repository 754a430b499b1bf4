#include "harness/enclave/untrusted/enclave.hpp"

#include <sgx_urts.h>

#include <cstdlib>
#include <exception>
#include <iostream>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "enclave_u.h"
#include "harness/enclave/untrusted/sdk_error.hpp"
#include "harness/linux/files.hpp"
#include "harness/linux/memory.hpp"
#include "harness/linux/threads.hpp"

namespace sgxbench::untrusted {
namespace {

// OCALLs carry no context, and a driver has one enclave at a time.
sgx_enclave_id_t current = 0;
std::mutex ocall_mutex;
std::exception_ptr ocall_refusal;
std::map<std::uint64_t, std::size_t> lent_pages;

// No exception may cross the boundary, so it waits here until the ECALL returns.
template <class Work>
int serve_ocall(Work work) noexcept {
  try {
    work();
    return 1;
  } catch (...) {
    const std::scoped_lock lock(ocall_mutex);
    if (!ocall_refusal) ocall_refusal = std::current_exception();
    return 0;
  }
}

std::string call(decltype(ecall_request) ecall, sgx_enclave_id_t id, const std::string& line) {
  // A reason may quote the line, and JSON takes up to six bytes for one.
  std::vector<char> reply(16384 + 6 * line.size());
  const sgx_status_t status = ecall(id, line.c_str(), reply.data(), reply.size());
  if (const auto refusal = std::exchange(ocall_refusal, nullptr)) std::rethrow_exception(refusal);
  if (status != SGX_SUCCESS) throw Failed("the call into the enclave failed: " + name_of(status));
  return reply.data();
}

void enter(unsigned thread) {
  int admitted = 0;
  const sgx_status_t status = ecall_worker(current, &admitted, thread);
  if (status == SGX_SUCCESS && admitted != 0) return;
  // The other threads spin at a barrier inside, and nothing can call them back.
  std::cerr << "thread " << thread << " did not run in the enclave: "
            << (status == SGX_SUCCESS ? "it was not awaited" : name_of(status)) << '\n';
  std::_Exit(1);
}

}  // namespace

Enclave::Enclave(const std::string& image, bool debug, bool growing) {
  const sgx_status_t status =
      sgx_create_enclave(image.c_str(), debug ? 1 : 0, nullptr, nullptr, &id_, nullptr);
  if (growing && status == SGX_ERROR_INVALID_METADATA) {
    throw Skipped("there is no EDMM here, so an enclave that grows gives " + name_of(status));
  }
  if (status != SGX_SUCCESS) throw Failed("cannot create the enclave: " + name_of(status));
  current = id_;
}

Enclave::~Enclave() {
  sgx_destroy_enclave(id_);
  for (const auto& [address, bytes] : std::exchange(lent_pages, {})) {
    os::unmap_pages(reinterpret_cast<void*>(address), bytes);
  }
}

std::string Enclave::start(const std::string& line) const { return call(ecall_start, id_, line); }

std::string Enclave::request(const std::string& line) const {
  return call(ecall_request, id_, line);
}

sgx_report_t Enclave::report(const sgx_target_info_t& target, const sgx_report_data_t& data) const {
  sgx_report_t made{};
  sgx_status_t inside = SGX_SUCCESS;
  const sgx_status_t outside = ecall_report(id_, &inside, &target, &data, &made);
  const sgx_status_t status = outside == SGX_SUCCESS ? inside : outside;
  if (status != SGX_SUCCESS) throw Failed("the enclave made no report: " + name_of(status));
  return made;
}

}  // namespace sgxbench::untrusted

using namespace sgxbench;
using namespace sgxbench::untrusted;

int ocall_run_threads(unsigned threads) {
  return serve_ocall([&] { os::run_pinned(threads, enter); });
}

std::uint64_t ocall_map_pages(std::size_t bytes) {
  std::uint64_t address = 0;
  serve_ocall([&] {
    address = reinterpret_cast<std::uint64_t>(os::map_pages(bytes));
    const std::scoped_lock lock(ocall_mutex);
    lent_pages[address] = bytes;
  });
  return address;
}

void ocall_unmap_pages(std::uint64_t address, std::size_t bytes) {
  const std::scoped_lock lock(ocall_mutex);
  if (lent_pages.erase(address) != 0) os::unmap_pages(reinterpret_cast<void*>(address), bytes);
}

int ocall_file_bytes(const char* path, std::uint64_t* bytes) {
  return serve_ocall([&] { *bytes = os::file_bytes(path); });
}

int ocall_read_file(const char* path, std::uint64_t offset, void* into, std::size_t bytes) {
  return serve_ocall([&] { os::read_file(path, offset, {static_cast<std::byte*>(into), bytes}); });
}
