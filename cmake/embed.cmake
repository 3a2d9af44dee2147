# Writes OUTPUT, a C++ file that holds the text of FILES under their paths relative to ROOT.
set(table "")
foreach(file IN LISTS FILES)
  file(READ ${file} text)
  file(RELATIVE_PATH name ${ROOT} ${file})
  string(APPEND table "      {\"${name}\", R\"anydnn_text(${text})anydnn_text\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"gpu/common/jit/source.hpp\"

const std::map<std::string_view, std::string_view>& anydnn::impl::gpu::embedded_files() {
  static const std::map<std::string_view, std::string_view> files{
${table}  };
  return files;
}
")
