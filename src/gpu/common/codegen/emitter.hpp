// Writes the text of apply_epilogue, step by step, with the parameters and the struct that it needs.
#pragma once

#include "gpu/common/codegen/epilogue.hpp"

namespace anydnn::impl::gpu {

// Tells whether the step takes its alpha and beta as launch arguments.
bool has_scalars(const Step& step);

class EpilogueEmitter {
 public:
  EpilogueEmitter(Source& source, const Tensor& dst, const EpilogueForm& form)
      : source_(source), dst_(dst), form_(form) {}
  void add(const Epilogue& epilogue);

  // Adds the steps that end in dst. Saturation to u8 does what a last ReLU would.
  void add_last(Epilogue epilogue);

  // Adds the code to the source.
  void finish();
  void for_each(const std::string& statement);
  void add_scalars(const std::string& first, const std::string& second);
  void add_buffer(DataType type, const std::string& name);

  void add_operand(const Operand& operand, const std::string& name);

  // These append a statement, and make the code include a file of functions.
  void write(const std::string& statement) { body_ += statement; }
  void include(const char* file) { header_ = file; }
  Source& source() const { return source_; }
  int vector_width() const { return form_.vector_width; }

 private:
  Source& source_;
  const Tensor& dst_;
  const EpilogueForm& form_;
  size_t steps_ = 0;
  const char* header_ = "common/formulas/activations.h";
  std::string parameters_, fields_, values_, fetches_, addresses_, body_;
};

}  // namespace anydnn::impl::gpu
