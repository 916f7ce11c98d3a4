FROM node:22-slim AS build
WORKDIR /app
COPY . .
# Types and source maps are of no use to a server.
RUN npm ci && npm run build:apps && npm prune --omit=dev --ignore-scripts \
  && find node_modules -type f \( -name '*.map' -o -name '*.d.ts' -o -name '*.d.[cm]ts' \) -delete

FROM node:22-slim
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/examples/bank /app/examples/bank
COPY --from=build /app/schemas /app/schemas
RUN install -d -o node -g node /lake /data
# The user "node", by number, so that Kubernetes can tell that it isn't root.
USER 1000:1000
WORKDIR /home/node
EXPOSE 7433
# The image has the two apps, which docker-compose.yml and kubernetes.yml name:
#   node /app/dist/nest/apps/api/src/launcher.cjs
#   node /app/dist/nest/apps/worker/src/launcher.cjs
# By default it runs the command, for `restore` and for both in one process.
ENTRYPOINT ["node", "/app/dist/tidegate.cjs"]
CMD ["serve"]
