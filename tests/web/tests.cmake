hone_python_test(web dashboard_test)
