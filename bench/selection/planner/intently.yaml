version: 1
app:
  install: ln -sfn $PLANNER_MODULES node_modules
  build: node_modules/.bin/vite build --sourcemap --logLevel error
  start: python -m http.server --bind 127.0.0.1 -d dist $PORT
