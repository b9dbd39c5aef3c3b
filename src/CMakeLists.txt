vpipe_list_sources(sources src/base src/profile src/image src/plan src/rate src/pipeline src/cpu src/analysis src/h264
  src/api)
set(VPIPE_CORE_SOURCES ${sources} PARENT_SCOPE)

add_library(vpipe_core OBJECT)
vpipe_add_sources(vpipe_core ${sources})
target_compile_definitions(vpipe_core PRIVATE VPIPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(vpipe_core PUBLIC vpipe_headers Boost::headers spdlog::spdlog Threads::Threads)
