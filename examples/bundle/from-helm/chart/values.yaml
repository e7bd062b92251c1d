image: nginx:1.27
greeting: Hello
debug: false
