# Builds TARGET in ./build if the project has it, so that one preset serves both llama.cpp and ggml:
#   cmake -D TARGET=llama-perplexity -P build_if_present.cmake
execute_process(COMMAND "${CMAKE_COMMAND}" --build build --target help OUTPUT_VARIABLE targets RESULT_VARIABLE failed)
if(failed)
    message(FATAL_ERROR "cannot list the targets of ./build")
endif()
if(targets MATCHES "[\n ]${TARGET}[:\n]")  # as Ninja and Make list them
    execute_process(COMMAND "${CMAKE_COMMAND}" --build build --target "${TARGET}" RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "${TARGET} does not build")
    endif()
endif()
