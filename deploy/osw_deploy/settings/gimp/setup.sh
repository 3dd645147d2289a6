# The first start asks every plug-in what it does, which takes many seconds.
as_user env LANG=en_US.UTF-8 gimp-console --batch '(gimp-quit 0)'
