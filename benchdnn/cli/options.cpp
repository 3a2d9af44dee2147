#include "cli/options.hpp"

#include <algorithm>

#include "run/attributes.hpp"
#include "run/workload.hpp"

// clang-format off
#define BENCHDNN_DRIVERS(X) \
  X(conv_driver) X(deconv_driver) X(ip_driver) X(matmul_driver) X(dual_matmul_driver) X(complex_matmul_driver) \
  X(eltwise_driver) X(binary_driver) X(reorder_driver) X(pool_driver) X(softmax_driver) X(bnorm_driver) \
  X(lnorm_driver) X(sdpa_driver) X(rotary_driver) X(gather_driver) X(scatter_driver) X(top_k_driver) \
  X(concat_driver) X(sum_driver) X(shuffle_driver) X(prelu_driver) X(reduction_driver) X(resampling_driver) \
  X(lrn_driver) X(gnorm_driver) X(rnn_driver)
// clang-format on
#define BENCHDNN_DECLARE(function) Driver function();
#define BENCHDNN_CALL(function) function(),

namespace bench {

BENCHDNN_DRIVERS(BENCHDNN_DECLARE)

bool ImplFilter::admits(const std::string& name) const {
  const bool named =
      std::any_of(parts.begin(), parts.end(), [&](auto& part) { return name.find(part) != std::string::npos; });
  return parts.empty() || named != skips;
}

Words Case::words() const {
  Words result{"--" + driver->name};
  for (const Option& option : driver->options) {
    if (values.at(option.name) != option.initial) result.push_back("--" + option.name + "=" + values.at(option.name));
  }
  result.push_back(descriptor);
  return result;
}

const std::vector<Driver>& drivers() {
  static const std::vector<Driver> list = [] {
    std::vector<Driver> all{BENCHDNN_DRIVERS(BENCHDNN_CALL)};
    std::vector<Option> shared = attribute_options();
    shared.push_back({"fill", "auto", [](auto& value) { parse_fill(value, 'C'); }});
    shared.push_back(integer_option("seed", "0"));
    shared.push_back(integer_option("offset", "0"));
    for (Driver& driver : all) driver.options.insert(driver.options.end(), shared.begin(), shared.end());
    return all;
  }();
  return list;
}

Option direction_option(const char* initial) { return {"dir", initial, parse_direction}; }

Option types_option(const char* name, const char* initial) {
  return {name, initial, [](const std::string& value) {
            for (const std::string& type : split(value, ':')) parse_type(type);
          }};
}

Option tags_option(const char* name, const char* initial) {
  return {name, initial, [](const std::string& value) {
            for (const std::string& tag : split(value, ':')) check_tag(tag);
          }};
}

Option integer_option(const char* name, const char* initial) {
  return {name, initial, [](const std::string& value) {
            if (parse_integer(value) < 0) raise("{} is negative", value);
          }};
}

Option real_option(const char* name, const char* initial) { return {name, initial, parse_real}; }

Option choice_option(const char* name, const Words& choices) {
  return {name, choices[0], [=](const std::string& value) { parse_choice(value, choices); }};
}

Option flag_option(const char* name) { return {name, "false", parse_bool}; }
Option lacking_option(const char* name, const char* feature) { return {name, "", nullptr, feature}; }

}  // namespace bench
